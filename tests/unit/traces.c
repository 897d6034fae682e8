#include "unit.h"

#include "base/text.h"
#include "data/trace-pieces.h"

enum { RECORD_SIZE = 96, STRING_AT = 80 };

static const char fields[] = "name: made_up\nID: 7\nformat:\n"
			     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			     "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
			     "\tfield:char comm[8];\toffset:8;\tsize:8;\tsigned:0;\n"
			     "\tfield:int small;\toffset:16;\tsize:4;\tsigned:1;\n"
			     "\tfield:short tiny;\toffset:20;\tsize:2;\tsigned:1;\n"
			     "\tfield:u8 state;\toffset:22;\tsize:1;\tsigned:0;\n"
			     "\tfield:long wide;\toffset:24;\tsize:8;\tsigned:1;\n"
			     "\tfield:unsigned long args[4];\toffset:32;\tsize:32;\tsigned:0;\n"
			     "\tfield:__data_loc char[] path;\toffset:64;\tsize:4;\tsigned:0;\n\n";

static const char *const numbers[] = {"REC->small",
				      "REC->tiny",
				      "REC->state",
				      "REC->wide",
				      "REC->args[3]",
				      "REC->common_pid",
				      "((unsigned long)(REC->small))",
				      "(int)REC->wide",
				      "REC->state & 3 ? REC->tiny : 5"};
static const char *const conversions[] = {"%d",	 "%u",	 "%x",	 "%ld",	 "%lu", "%llx", "%lld", "%08lx",
					  "%5d", "%12u", "%-4d", "%03o", "%#x", "%hd",	"%p"};
static const char *const strings[] = {"REC->comm", "__get_str(path)", "REC->state & 1 ? \"a,(\" : \"\"",
				      "__print_flags(REC->state, \"|\", { 1, \"S\" }, { 2, \"D\" })"};
static const char *const literals[] = {" ", ", at=", " \\\"", " (", ""};

#define ANY(seed, list) (list)[random_below(seed, ARRAY_SIZE(list))]

static char *random_format(u64 *seed)
{
	AUTO_BUFFER format = {0};
	AUTO_BUFFER arguments = {0};

	for (u32 count = 1 + random_below(seed, 6); count; count--) {
		bool is_string = random_below(seed, 3) == 0;

		buffer_add_string(&format, ANY(seed, literals));
		buffer_add_string(&format, is_string ? "%s" : ANY(seed, conversions));
		buffer_add_format(&arguments, ", %s", is_string ? ANY(seed, strings) : ANY(seed, numbers));
	}
	return string_format("%sprint fmt: \"%s.\"%s\n", fields, buffer_string(&format), buffer_string(&arguments));
}

static void fill_record(u64 *seed, u8 *record)
{
	for (size_t i = 0; i < STRING_AT; i++)
		record[i] = random_below(seed, 2) ? (u8)random_next(seed) : 0;
	*(loose_u16 *)record = 7;
	*(loose_u32 *)(record + 64) = 6 << 16 | STRING_AT;
	memcpy(record + STRING_AT, "/etc/", 6);
}

START_TEST(pieces_print_what_the_library_does)
{
	const struct trace_parser parser = {&(struct tracing_data){.long_size = 8}, "system"};
	AUTO_FREE u8 *bytes = memory_zeroed(128 * KIB, 1);
	struct tep_record record = {.data = bytes, .size = RECORD_SIZE};
	struct trace_seq scratch;
	u64 seed = (u64)_i;

	trace_seq_init(&scratch);
	for (int formats = 0; formats < 100; formats++) {
		AUTO_FREE char *text = random_format(&seed);
		struct tep_event *event = trace_format_parse(&parser, text);
		AUTO(trace_pieces_release) struct trace_pieces pieces = {0};

		ck_assert_msg(event && trace_pieces_cut(&pieces, event, text, &parser), "%s", text);
		for (int records = 0; records < 20; records++) {
			AUTO_BUFFER printed = {0};

			fill_record(&seed, bytes);
			trace_pieces_print(&pieces, &scratch, &record, 0, &printed);
			if (!string_equal(buffer_string(&printed), trace_print_whole(event, &scratch, &record)))
				ck_abort_msg("%s\n%s\n%s", strstr(text, "print"), printed.at, scratch.buffer);
		}
		tep_free(event->tep);
	}
	trace_seq_destroy(&scratch);
}
END_TEST

void add_trace_tests(TCase *tests)
{
	add_property_test(tests, pieces_print_what_the_library_does);
}
