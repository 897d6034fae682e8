#include "builtin.h"

#include "base/text.h"
#include "session/exporter.h"
#include "session/replay.h"

int cmd_export(char **argv)
{
	struct rewrite_options options = {.symbols.may_download = true, .compression_level = 3};
	struct export_choice choice = {0};
	bool quiet = false, chatty = false;
	const struct option table[] = {
		INPUT_OPTIONS(&options.input),
		OPTION_STRING('o', "output", &options.output, "file", "what to write"),
		OPTION_STRING(0, "sym-filter", &choice.pattern, "glob",
			      "code and source only of functions with such names"),
		OPTION_FLAG('k', "kernel", &choice.only_kernel, "only of the kernel and its modules"),
		OPTION_FLAG('u', "user", &choice.only_user, "only of user space"),
		OPTION_PERCENT('%', "percent-limit", &choice.least_percent, "only of functions above this share"),
		OPTION_FLAG(0, "no-source", &choice.no_source, "leave out source text"),
		SOURCE_OPTIONS(&choice.source),
		COMPRESSION_OPTION(&options.compression_level),
		SYMBOL_FILE_OPTIONS(&options.symbols, 0),
		OPTION_FLAG('q', "quiet", &quiet, "print errors only"),
		OPTION_FLAG('v', "verbose", &chatty, "say which files supply names"),
		OPTIONS_END,
	};

	options_parse(&(struct command_line){"perf export [<options>] -o <file>", table, OPERANDS_NONE}, argv);
	messages_set_verbosity(verbosity_from(quiet, chatty));
	if (!options.output || !ends_with(options.output, ".data")) {
		error("say what to write with -o FILE.data");
		return EXIT_USAGE;
	}
	return exit_status_of(export_recording(&options, &choice));
}
