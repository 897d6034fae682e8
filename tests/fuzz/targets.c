#include "fuzz.h"

#include "base/compress.h"
#include "base/file.h"
#include "data/private.h"
#include "data/tracing-data.h"
#include "event/event-list.h"
#include "probe/syntax.h"

#define NAMES " --symfs root --kallsyms kallsyms"
#define REPORT "report --stdio" NAMES
#define SCRIPT "script" NAMES
#define ANNOTATE "annotate --stdio" NAMES
#define EXPORT "export" NAMES " -o out"
#define INJECT "inject -i perf.data -o out.data" NAMES
#define ALL_RECORDS                                                                                              \
	" --show-task-events --show-mmap-events --show-switch-events --show-lost-events --show-namespace-events" \
	" --show-bpf-events --show-cgroup-events --show-text-poke-events"

/* A saved input picks its command by number, so add new ones at the end. */
static const char *const record_commands[] = {
	REPORT " --header",
	SCRIPT ALL_RECORDS,
	INJECT " -b --symbols --unwind --names",
	"report -D" NAMES,
	REPORT " --no-children -g folded -n --group -s pid,cpu,time,srcline,parent",
	INJECT " -z --buildid-all",
	SCRIPT " --header --time 10%-90% -F +misc,+pid,+srcline",
	REPORT " --mem-mode",
	REPORT " -b",
	SCRIPT " -F ip,sym,brstack,brstacksym,addr,data_src,weight",
	EXPORT ".data",
	EXPORT ".json.gz",
	EXPORT ".pb.gz",
	EXPORT ".svg",
	"evlist -v",
	"buildid-list",
	"diff --symfs root perf.data perf.data",
	ANNOTATE,
	NULL,
};

static const char *const name_commands[] = {
	REPORT " -s sym,srcline", SCRIPT " -F +srcline", ANNOTATE " -l",  EXPORT ".data", INJECT " --symbols --unwind",
	EXPORT ".html",		  ANNOTATE " --by-line", EXPORT ".pb.gz", NULL,
};

static const char *const elf_commands[] = {
	REPORT " -s sym,srcline",
	INJECT " --symbols --unwind",
	ANNOTATE " -l",
	EXPORT ".data",
	"inject -i arm64.data -o out.data --symbols --unwind" NAMES,
	"inject -i i386.data -o out.data --symbols --unwind" NAMES,
	ANNOTATE " -i module.data",
	"probe -x root/bin/app -V work --externs",
	"probe -x root/bin/app -s root -L work",
	"probe -x root/bin/app -D work\t$vars -D inner\t$params -D work:2\titem->next->cells[1]\titem->flag\ttotal",
	"probe -x root/bin/app -D %fuzz:mark",
	NULL,
};

static const char *const trace_commands[] = {SCRIPT, REPORT, INJECT " --symbols --names", NULL};

static void take_file(const struct target *target, const u8 *bytes, size_t size)
{
	put_file(target->file, bytes, size);
}

/* A stream of the records in "head", then `middle`, then those in "tail". */
static void put_stream(const struct target *target, const struct buffer *middle)
{
	AUTO_BUFFER stream = {0};

	buffer_add_file(&stream, "head");
	buffer_add(&stream, middle->at, middle->size);
	buffer_add_file(&stream, "tail");
	put_file(target->file, stream.at, stream.size);
}

/* A mutation of a zstd frame seldom gets past its checksum, so these compress what was mutated. */
static void take_compressed(const struct target *target, const u8 *bytes, size_t size)
{
	enum { PIECE = 96 };
	AUTO_BUFFER packed = {0}, records = {0};

	compress_zstd(&packed, bytes, size, 1);
	for (size_t done = 0; done < packed.size; done += PIECE) {
		size_t piece = MIN(PIECE, packed.size - done);
		struct record_header header = {RECORD_COMPRESSED, 0, (u16)(sizeof(header) + piece)};

		buffer_add(&records, &header, sizeof(header));
		buffer_add(&records, packed.at + done, piece);
	}
	put_stream(target, &records);
}

static void take_private(const struct target *target, enum private_type type, const u8 *bytes, size_t size)
{
	struct private_record head = {{RECORD_EVENT_UPDATE}, PRIVATE_KIND, 1, .type = (u16)type, .version = 1};
	AUTO_BUFFER payload = {0}, record = {0};

	if (type == PRIVATE_DETAILS)
		buffer_add_u32(&payload, 1); /* the object's number */
	compress_zstd(&payload, bytes, MIN(size, PRIVATE_PIECE_SIZE), 1);
	head.size = (u32)payload.size;
	head.header.size = (u16)(sizeof(head) + payload.size);
	buffer_add(&record, &head, sizeof(head));
	buffer_add(&record, payload.at, payload.size);
	put_stream(target, &record);
}

static void take_names(const struct target *target, const u8 *bytes, size_t size)
{
	take_private(target, PRIVATE_NAMES, bytes, size);
}

static void take_details(const struct target *target, const u8 *bytes, size_t size)
{
	take_private(target, PRIVATE_DETAILS, bytes, size);
}

/* The text of a tracepoint's format, which is then free to change its length. */
static void take_format(const struct target *target, const u8 *bytes, size_t size)
{
	struct tracepoint_description description = {"raw_syscalls",
						     {(const char *)bytes, MIN(size, PRIVATE_PIECE_SIZE)}};
	AUTO(recording_release) struct recording recording = {0};
	AUTO_BUFFER record = {0};

	tracing_data_store(&recording,
			   &(struct tracing_data){.long_size = sizeof(u64), .tracepoints = {&description, 1}});

	struct cursor feature = recording_feature(&recording, FEATURE_TRACING_DATA);
	struct record_header header = {RECORD_HEADER_FEATURE, 0, (u16)(sizeof(header) + sizeof(u64) + feature.left)};

	buffer_add(&record, &header, sizeof(header));
	buffer_add_u64(&record, FEATURE_TRACING_DATA);
	buffer_add(&record, feature.at, feature.left);
	put_stream(target, &record);
}

static void take_events(UNUSED const struct target *target, const u8 *bytes, size_t size)
{
	AUTO(event_list_release) struct event_list list = {0};
	AUTO_ARENA arena = {0};
	char *cgroups = arena_copy(&arena, bytes, size);

	if (event_list_parse(&list, strsep(&cgroups, "\n")) == 0 && cgroups)
		event_list_set_cgroups(&list, cgroups);
}

static void take_probe(UNUSED const struct target *target, const u8 *bytes, size_t size)
{
	AUTO_ARENA arena = {0};
	const char *text = arena_copy(&arena, bytes, size);
	struct probe_spec spec;
	struct probe_point point;

	probe_parse(&arena, text, &spec);
	probe_parse_lines(&arena, text, &point);
	name_is_pattern(text);
	name_filter_passes(text, "work");
	name_for_kernel(&arena, text, MAX_ARGUMENT_NAME);
}

const struct target targets[] = {
	{"recording", take_file, "perf.data", record_commands},
	{"compressed", take_compressed, "perf.data", record_commands},
	{"tracepoints", take_file, "perf.data", trace_commands},
	{"formats", take_format, "perf.data", trace_commands},
	{"names", take_names, "perf.data", name_commands},
	{"details", take_details, "perf.data", name_commands},
	{"jitdump", take_file, "root/jit-100.dump", name_commands},
	{"perf-map", take_file, "root/tmp/perf-100.map", name_commands},
	{"kallsyms", take_file, "kallsyms", name_commands},
	{"elf", take_file, "root/bin/app", elf_commands},
	{"events", take_events},
	{"probes", take_probe},
	{0},
};
