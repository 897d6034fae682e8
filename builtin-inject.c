#include "builtin.h"

#include "session/replay.h"
#include "session/rewriter.h"

int cmd_inject(char **argv)
{
	struct rewrite_options options = {.input.path = "-", .output = "-"};
	bool build_ids = false, all_build_ids = false, jit = false, symbols = false, chatty = false;
	const struct option table[] = {
		OPTION_STRING('i', "input", &options.input.path, "file",
			      "the recording; - (the default) is standard input"),
		FORCE_OPTION(&options.input),
		OPTION_STRING('o', "output", &options.output, "file",
			      "where to write; - (the default) is standard output"),
		OPTION_FLAG('b', "build-ids", &build_ids, "add the build-id of each file that is hit"),
		OPTION_FLAG(0, "buildid-all", &all_build_ids, "add those of all mapped files"),
		OPTION_FLAG(0, "symbols", &symbols, "add the names of the functions that are hit"),
		OPTION_FLAG('j', "jit", &jit, "add those of generated code alone"),
		OPTION_FLAG(0, "unwind", &options.unwinds, "turn stack copies into call chains"),
		OPTION_FLAG(0, "names", &options.names_numbers,
			    "add the names of the users and system calls in tracepoints"),
		COMPRESSION_OPTION(&options.compression_level),
		SYMBOL_FILE_OPTIONS(&options.symbols, 'k'),
		OPTION_FLAG('v', "verbose", &chatty, "show the build-ids that are found and received"),
		OPTIONS_END,
	};

	options_parse(&(struct command_line){"perf inject [<options>]", table, OPERANDS_NONE}, argv);
	options.output = options.output ?: "-";
	messages_set_verbosity(verbosity_from(false, chatty));
	options.build_ids = all_build_ids ? BUILD_IDS_OF_ALL : build_ids ? BUILD_IDS_OF_HITS : BUILD_IDS_AS_THEY_ARE;
	options.embedding = symbols ? EMBED_ALL : jit ? EMBED_GENERATED : EMBED_NOTHING;
	options.symbols.may_download = symbols || options.unwinds;
	return exit_status_of(rewrite_recording(&options));
}
