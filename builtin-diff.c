#include "builtin.h"

#include "export/diff.h"

int cmd_diff(char **argv)
{
	struct diff_options options = {{"perf.data.old", "perf.data"}};
	const struct option table[] = {
		OPTION_CALLBACK('c', "compute", &options.text, "table",
				"change (the default), delta, delta-abs, ratio or wdiff:W1,W2",
				diff_text_set_computation),
		OPTION_STRING('o', "output", &options.output, "file",
			      "draw a differential flame graph, as .svg or .html"),
		OPTION_STRING('s', "sort", &options.sort, "key[,key...]", "what makes a line (dso,symbol)"),
		OPTION_FLAG(0, "children", &options.children, "count what a function calls, or waits in, as its own"),
		OPTION_FLAG('b', "baseline-only", &options.text.baseline_only, "leave out lines that are new"),
		OPTION_FLAG('p', "period", &options.text.show_period, "show exact sums of periods"),
		OPTION_PERCENT(0, "percent-limit", &options.text.percent_limit,
			       "leave out lines below this share of both"),
		OPTION_STRING('t', "field-separator", &options.text.separator, "text", "put this between columns"),
		FILTER_OPTIONS(&options.replay.filter, 'C', 'd', 0),
		SYMBOLS_OPTION(&options.replay),
		SYMBOL_FILE_OPTIONS(&options.replay.symbols, 0),
		DEMANGLE_OPTION(&options.replay.symbols),
		OPTION_ACCEPTED('m', "modules", "use the files of kernel modules (always on)"),
		OPTION_FLAG('f', "force", &options.replay.input.force, "read recordings that belong to another user"),
		OPTION_FLAG('q', "quiet", &options.replay.quiet, "print the lines alone, and no warnings"),
		OPTION_FLAG('v', "verbose", &options.replay.verbose, "say which files supply names"),
		OPTIONS_END,
	};
	int operands = options_parse(
		&(struct command_line){"perf diff [<options>] [[<before>] <after>]", table, OPERANDS_ANYWHERE}, argv);

	if (operands > SIDES) {
		error("perf diff compares two recordings at a time");
		return EXIT_USAGE;
	}
	for (int i = 0; i < operands; i++)
		options.inputs[SIDES - operands + i] = argv[i];
	options.format = options.output ? format_for(NULL, options.output) : NULL;
	if (options.output && (!options.format || !options.format->compares)) {
		error("-o takes FILE.svg or FILE.html, not '%s'; a table goes to standard output, largest change first",
		      options.output);
		return EXIT_USAGE;
	}
	if (options.output &&
	    (options.sort || options.children || options.text.percent_limit > 0 || options.text.separator)) {
		error("-s, -t, --children and --percent-limit shape the table, so they cannot go with -o");
		return EXIT_USAGE;
	}
	options.text.quiet = options.replay.quiet;
	return exit_status_of(diff_run(&options));
}
