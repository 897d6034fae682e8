#include "builtin.h"

#include "browser/browser.h"
#include "data/input.h"

int cmd_annotate(char **argv)
{
	struct replay_options input = {0};
	struct annotate_options options = {0};
	struct annotation_text_options *text = &options.text;
	struct interface_choice interface = {0};
	enum choice colour = CHOICE_DEFAULT;
	const struct option table[] = {
		OPTION_STRING('s', "symbol", &options.symbol, "symbol", "the function to annotate"),
		REPLAY_OPTIONS(&input, 'd'),
		OPTION_ACCEPTED('m', "modules", "use the files of kernel modules (always on)"),
		INTERFACE_OPTIONS(&interface),
		OPTION_FLAG(0, "stdio2", &text->brief, "print text that looks like the browser"),
		OPTION_FLAG(0, "by-line", &text->by_line, "show the source alone, with a percentage for each line"),
		OPTION_FLAG('l', "print-line", &text->line_summary, "list the hottest lines first"),
		OPTION_FLAG(0, "no-source", &text->hide_source, "show the instructions alone"),
		OPTION_FLAG(0, "asm-raw", &text->raw_bytes, "show each instruction's bytes"),
		OPTION_STRING('M', "disassembler-style", &options.disassembler.style, "style", "such as intel"),
		OPTION_STRING(0, "objdump", &options.disassembler.objdump, "program",
			      "disassemble with this, for another kind of processor"),
		OPTION_FLAG('n', "show-nr-samples", &text->show_samples,
			    "show numbers of samples instead of percentages"),
		OPTION_FLAG(0, "show-total-period", &text->show_period, "show sums of periods instead"),
		OPTION_PERCENT(0, "percent-limit", &options.percent_limit, "leave out functions below this share"),
		OPTION_CHOICE(0, "group", &options.grouping, "show all events side by side"),
		SOURCE_OPTIONS(&options.source),
		OPTION_FLAG('P', "full-paths", &text->full_paths, "show files with their whole paths"),
		OPTION_ACCEPTED(0, "skip-missing", "pass over functions that cannot be annotated (always on)"),
		{0, "stdio-color", ARGUMENT_OPTIONAL, "when", "use colour: always, never or auto", output_set_colour,
		 &colour},
		OPTION_FLAG('q', "quiet", &input.quiet, "print no warnings"),
		OPTIONS_END,
	};
	int operands = options_parse(
		&(struct command_line){"perf annotate [<options>] [<symbol>]", table, OPERANDS_ANYWHERE}, argv);

	if (operands + (options.symbol != NULL) > 1) {
		error("perf annotate takes one function; quote a name that has spaces");
		return EXIT_USAGE;
	}
	if (annotate_options_check(&options))
		return EXIT_USAGE;
	if (operands && path_is_recording(argv[0])) {
		error("%s is a recording, not a function; to read it, use -i %s", argv[0], argv[0]);
		return EXIT_USAGE;
	}
	options.symbol = operands ? argv[0] : options.symbol;

	AUTO_REPLAY *replay = replay_open(&input);

	if (!replay)
		return EXIT_FAILURE;

	interface.text |= colour || text->line_summary;
	if (!text->brief && interface_is_browser(&interface))
		return exit_status_of(browse_annotation(replay, &options));

	AUTO_OUTPUT output = {.progress = &replay->progress, .colour = colour};

	return exit_status_of(annotate_print(&output, replay, &options));
}
