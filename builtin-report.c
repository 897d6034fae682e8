#include "builtin.h"

#include "base/text.h"
#include "browser/browser.h"
#include "profile/histogram.h"
#include "profile/unmatched.h"
#include "ui/dump-text.h"
#include "ui/header-text.h"
#include "ui/report-text.h"

struct report {
	struct replay_options replay;
	struct profile_options profile;
	struct report_text_options text;
	enum choice colour;
	struct interface_choice interface;
	bool header_only, stats, dump, inverted, relative;
};

static int set_percentage(const struct option *option, const char *argument, bool negated)
{
	bool *relative = option->value;

	*relative = !negated && string_equal(argument, "relative");
	if (negated || *relative || string_equal(argument, "absolute"))
		return 0;
	return option_error(option, "takes relative or absolute, not '%s'", argument);
}

static int print_profile(struct report *report, struct replay *replay, struct output *output)
{
	AUTO(profile_release) struct profile profile;

	if (profile_build(&profile, &report->profile, replay))
		return -1;
	profile_warn_if_all_filtered(&profile);
	if (report->relative)
		histogram_narrow_totals(&profile);
	if (profile.views.count && interface_is_browser(&report->interface))
		return browse_profile(&profile, &(struct browser_options){.percent_limit = report->text.percent_limit});

	/* Warnings come first, where a pager does not hide them. */
	int status = replay_finish(replay);

	if (profile.views.count) {
		report_text_print(output, &profile, &report->text);
	} else if (profile.tally.rows.count) {
		warning("no sample of %s is in a function that has a name; leave out -U", reader_name(replay->reader));
	} else {
		AUTO_FREE char *explanation = replay_explain_no_samples(replay);

		warning("%s", explanation);
	}
	return status;
}

static int run(struct report *report)
{
	AUTO_REPLAY *replay = replay_open(&report->replay);

	if (!replay)
		return -1;

	AUTO_OUTPUT output = {.progress = &replay->progress, .colour = report->colour};

	if (report->text.header || report->header_only)
		header_text_add(&output.text, replay->reader);
	if (!report->header_only && !report->stats && !report->dump)
		return print_profile(report, replay, &output);
	if (!report->header_only)
		dump_text_print(&output, replay, report->dump);
	output_finish(&output);
	return reader_finish(replay->reader);
}

int cmd_report(char **argv)
{
	struct report report = {.profile.graph.threshold = -1};
	struct profile_options *profile = &report.profile;
	const struct option table[] = {
		REPLAY_OPTIONS(&report.replay, 'd'),
		SYMBOLS_OPTION(&report.replay),
		OPTION_STRING(0, "symbol-filter", &profile->symbol_part, "text",
			      "only functions with this in their names"),
		OPTION_FLAG('U', "hide-unresolved", &profile->hide_unresolved, "leave out addresses that have no name"),
		OPTION_CALLBACK(0, "percentage", &report.relative, "relative|absolute",
				"shares of what the filters keep, or of everything (absolute)", set_percentage),
		INTERFACE_OPTIONS(&report.interface),
		OPTION_STRING('s', "sort", &profile->sort, "key[,key...]", "what makes a line (comm,dso,symbol)"),
		OPTION_STRING('F', "fields", &profile->fields, "key[,key...]", "the columns, and their order"),
		OPTION_FLAG(0, "hierarchy", &report.text.hierarchy, "print a tree, with a level for each key"),
		WEIGHT_COLUMN_OPTIONS(profile),
		OPTION_PERCENT(0, "percent-limit", &report.text.percent_limit, "leave out lines below this share"),
		OPTION_STRING('t', "field-separator", &report.text.separator, "text", "put this between columns"),
		OPTION_STRING(0, "time-quantum", &profile->time_slice, "length", "the slices of '-s time' (100ms)"),
		OPTION_FLAG(0, "ns", &profile->nanoseconds, "show times in nanoseconds"),
		OPTION_CHOICE(0, "group", &profile->grouping, "show all events side by side"),
		OPTION_FLAG(0, "mem-mode", &profile->memory, "sort by data address, and weigh samples by their cost"),
		OPTION_CHOICE(0, "children", &profile->children, "count a function's callees in a Children column"),
		{'g', "call-graph", ARGUMENT_OPTIONAL, "style,threshold,order,value",
		 "how to show call graphs (graph,0.5,caller,percent)", graph_options_set, &profile->graph},
		OPTION_FLAG('G', "inverted", &report.inverted, "show call graphs in caller order"),
		OPTION_NUMBER(0, "max-stack", &profile->max_stack, "n", "use only the innermost n frames"),
		OPTION_STRING('p', "parent", &profile->parent_pattern, "regex",
			      "add a column with the caller that matches"),
		OPTION_FLAG('x', "exclude-other", &profile->exclude_other, "leave out samples with no such caller"),
		OPTION_CHOICE('b', "branch-stack", &profile->branches, "report branches instead of samples"),
		OPTION_CHOICE(0, "inline", &profile->inlined,
			      "show inlined functions (in call graphs they are by default)"),
		OPTION_FLAG(0, "full-source-path", &profile->full_paths, "show source files with their whole paths"),
		OPTION_ACCEPTED('m', "modules", "use the files of kernel modules (always on)"),
		OPTION_FLAG(0, "header", &report.text.header, "describe the recording first"),
		OPTION_FLAG(0, "header-only", &report.header_only, "only describe the recording"),
		OPTION_FLAG(0, "stats", &report.stats, "count the records of each type"),
		OPTION_FLAG('D', "dump-raw-trace", &report.dump, "show every record"),
		{0, "stdio-color", ARGUMENT_OPTIONAL, "when", "use colour: always, never or auto", output_set_colour,
		 &report.colour},
		OPTION_FLAG('q', "quiet", &report.replay.quiet, "print the lines alone, and no warnings"),
		OPTIONS_END,
	};

	options_parse(&(struct command_line){"perf report [<options>]", table, OPERANDS_NONE}, argv);
	if (report.text.hierarchy && (profile->fields || report.text.separator || profile->children == CHOICE_YES)) {
		error("--hierarchy cannot go with -F, -t or --children; choose its levels with -s");
		return EXIT_USAGE;
	}
	if (report.text.hierarchy) {
		profile->children = CHOICE_NO;
		report.interface = (struct interface_choice){.text = true};
	}
	if (profile->graph.threshold < 0)
		profile->graph.threshold = report.text.percent_limit > 0 ? report.text.percent_limit : 0.5;
	if (report.inverted)
		profile->graph.order = ORDER_CALLER;
	report.interface.text |= report.text.header || report.text.separator || report.colour;
	profile->verbose = report.replay.verbose;
	report.text.quiet = report.replay.quiet;
	return exit_status_of(run(&report));
}
