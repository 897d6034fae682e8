#include "builtin.h"

#include "base/text.h"
#include "export/formats.h"
#include "session/exporter.h"

static int refuse(const char *options, const char *formats)
{
	error("%s only for %s", options, formats);
	return EXIT_USAGE;
}

static int export_as_recording(const struct export_options *options, struct export_choice *choice, u64 level)
{
	const struct filter_options *filter = &options->replay.filter;
	struct rewrite_options rewriting = {.input = options->replay.input,
					    .symbols = options->replay.symbols,
					    .output = options->output,
					    .compression_level = level};

	if (filter->comms || filter->dsos || filter->symbols || filter->pids || filter->tids || filter->cpus ||
	    filter->time || options->event || options->inlined || options->max_stack)
		return refuse("an exported recording keeps every sample, so report's filters, --event, --inline and "
			      "--max-stack are",
			      "the other formats");
	rewriting.symbols.may_download = true;
	messages_set_verbosity(verbosity_from(options->replay.quiet, options->replay.verbose));
	return exit_status_of(export_recording(&rewriting, choice));
}

int cmd_export(char **argv)
{
	enum { USUAL_LEVEL = 3 };
	struct export_options options = {0};
	struct export_choice choice = {0};
	const char *format = NULL;
	u64 level = USUAL_LEVEL;
	const struct option table[] = {
		INPUT_OPTIONS(&options.replay.input),
		OPTION_STRING('o', "output", &options.output, "file",
			      "what to write: .html, .svg, .folded, .pb.gz, .json.gz or .data"),
		OPTION_STRING(0, "format", &format, "name",
			      "html, svg, folded, pprof, firefox or data, whatever the ending"),
		OPTION_STRING('e', "event", &options.event, "event", "which event to show (the first)"),
		FILTER_OPTIONS(&options.replay.filter, 'c', 'd', 'C'),
		SYMBOLS_OPTION(&options.replay),
		OPTION_FLAG('k', "kernel", &choice.only_kernel, "only the kernel and its modules"),
		OPTION_FLAG('u', "user", &choice.only_user, "only user space"),
		OPTION_CHOICE(0, "inline", &options.inlined, "show inlined functions (the default)"),
		OPTION_NUMBER(0, "max-stack", &options.max_stack, "n", "use only the innermost n frames"),
		OPTION_STRING(0, "sym-filter", &choice.pattern, "glob",
			      "for .data: code and source only of functions with such names"),
		OPTION_PERCENT('%', "percent-limit", &choice.least_percent,
			       "for .data: only of functions above this share"),
		OPTION_FLAG(0, "no-source", &choice.no_source, "leave out source text"),
		SOURCE_OPTIONS(&choice.source),
		{'z', "compression-level", ARGUMENT_ATTACHED, "n", "for .data: zstd's level (3)", writer_set_level,
		 &level},
		SYMBOL_FILE_OPTIONS(&options.replay.symbols, 0),
		DEMANGLE_OPTION(&options.replay.symbols),
		OPTION_FLAG('q', "quiet", &options.replay.quiet, "print errors only"),
		OPTION_FLAG('v', "verbose", &options.replay.verbose, "say which files supply names"),
		OPTIONS_END,
	};

	options_parse(&(struct command_line){"perf export [<options>] -o <file>", table, OPERANDS_NONE}, argv);
	if (choice.source.prefix_strip && !choice.source.prefix)
		return refuse("--prefix-strip is", "use with --prefix");
	if (options.output && (format ? string_equal(format, "data") : ends_with(options.output, ".data")))
		return export_as_recording(&options, &choice, level);
	options.format = options.output ? format_for(format, options.output) : NULL;
	if (!options.format) {
		error("say what to write with -o FILE.html, .svg, .folded, .pb.gz, .json.gz or .data;\n"
		      "or, for another name, add --format html, svg, folded, pprof, firefox or data");
		return EXIT_USAGE;
	}
	if (choice.pattern || choice.least_percent > 0 || level != USUAL_LEVEL)
		return refuse("--sym-filter, --percent-limit and -z are", "-o FILE.data");
	options.replay.filter.hide_user = choice.only_kernel && !choice.only_user;
	options.replay.filter.hide_kernel = choice.only_user && !choice.only_kernel;
	options.source = choice.no_source ? NULL : &choice.source;
	return exit_status_of(export_profile(&options));
}
