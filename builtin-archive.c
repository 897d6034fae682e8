#include "builtin.h"

#include "archive/pack.h"
#include "archive/unpack.h"

int cmd_archive(char **argv)
{
	struct pack_options options = {0};
	bool unpack = false;
	const struct option table[] = {
		INPUT_OPTIONS(&options.replay.input),
		OPTION_STRING('o', "output", &options.output, "file", "the archive; its ending picks the compression"),
		OPTION_FLAG(0, "all", &options.with_recording, "include the recording"),
		OPTION_FLAG(0, "unpack", &unpack, "unpack an archive into the cache instead"),
		SYMBOL_FILE_OPTIONS(&options.replay.symbols, 'k'),
		OPTION_FLAG('q', "quiet", &options.replay.quiet, "print errors only"),
		OPTION_FLAG('v', "verbose", &options.replay.verbose, "list the files"),
		OPTIONS_END,
	};
	const char *usage = "perf archive [<options>] [<recording>]\n    or: perf archive --unpack [<archive>]";
	int operands = options_parse(&(struct command_line){usage, table, OPERANDS_ANYWHERE}, argv);
	const char **input = &options.replay.input.path;

	if (operands + (*input != NULL) > 1) {
		error("perf archive takes one file");
		return EXIT_USAGE;
	}
	*input = operands ? argv[0] : *input;
	messages_set_verbosity(verbosity_from(options.replay.quiet, options.replay.verbose));
	if (unpack)
		return exit_status_of(archive_unpack(*input ? *input : "perf.data.tar.bz2"));
	*input = *input ? *input : "perf.data";
	return exit_status_of(archive_pack(&options));
}
