#include "builtin.h"

#include "browser/browser.h"
#include "top/top-text.h"

#define LONGEST_DELAY 3600

static bool chooses_sampling(const struct record_options *record)
{
	const struct target_options *target = &record->target;
	const struct sampling *sampling = &record->sampling;

	return target_options_attach(target) || target->cpus || record->events.specs.count || sampling->frequency ||
	       sampling->period || sampling->ring_size;
}

static int run(const struct feed_options *options, const struct interface_choice *interface,
	       const struct report_text_options *text, const struct browser_options *browsing)
{
	bool browses = interface_is_browser(interface);
	struct feed feed;
	int status = feed_start(&feed, options);

	if (!status && browses)
		status = browse_feed(&feed, browsing);
	else if (!status)
		top_text_print(&feed, text);
	return feed_finish(&feed) | status;
}

int cmd_top(char **argv)
{
	char *no_command[] = {NULL};
	struct feed_options options = {
		{.sampling.clock = CLOCK_MONOTONIC, .command = no_command, .arguments = no_command},
		.profile = {.sort = "dso,symbol", .graph.threshold = 0.5, .inlined = CHOICE_NO, .branches = CHOICE_NO},
		.delay = 2};
	struct filter_options *filter = &options.replay.filter;
	struct report_text_options text = {.keeps_columns = true, .quiet = true};
	struct browser_options browsing = {0};
	struct interface_choice interface = {0};
	const struct option table[] = {
		SAMPLING_OPTIONS(&options.record),
		OPTION_STRING('i', "input", &options.replay.input.path, "file",
			      "show this stream instead; - is standard input"),
		OPTION_NUMBER('d', "delay", &options.delay, "seconds", "between refreshes (2)"),
		OPTION_FLAG('z', "zero", &options.zeroes,
			    "forget the counts at each refresh, rather than let them fade"),
		OPTION_NUMBER('E', "entries", &text.most_lines, "n", "show this many lines"),
		OPTION_PERCENT(0, "percent-limit", &text.percent_limit, "leave out lines below this share"),
		OPTION_STRING('s', "sort", &options.profile.sort, "key[,key...]", "what makes a line (dso,symbol)"),
		WEIGHT_COLUMN_OPTIONS(&options.profile),
		OPTION_FLAG('K', "hide_kernel_symbols", &filter->hide_kernel, "leave out the kernel's functions"),
		OPTION_FLAG('U', "hide_user_symbols", &filter->hide_user, "leave out those of user space"),
		OPTION_STRING(0, "comms", &filter->comms, "comm[,comm...]", "only these commands"),
		OPTION_STRING(0, "dsos", &filter->dsos, "dso[,dso...]", "only these programs and libraries"),
		OPTION_STRING(0, "symbols", &filter->symbols, "symbol[,symbol...]", "only these functions"),
		OPTION_CHOICE(0, "children", &options.profile.children,
			      "count a function's callees in a Children column"),
		OPTION_CHOICE(0, "inline", &options.profile.inlined, "show inlined functions"),
		OPTION_NUMBER(0, "max-stack", &options.profile.max_stack, "n", "use only the innermost n frames"),
		OPTION_CHOICE(0, "group", &options.profile.grouping, "show all events side by side"),
		SYMBOL_FILE_OPTIONS(&options.replay.symbols, 'k'),
		DEMANGLE_OPTION(&options.replay.symbols),
		SOURCE_OPTIONS(&browsing.annotate.source),
		OPTION_STRING('M', "disassembler-style", &browsing.annotate.disassembler.style, "style",
			      "such as intel"),
		INTERFACE_OPTIONS(&interface),
		OPTIONS_END,
	};
	int status = EXIT_USAGE;

	options_parse(&(struct command_line){"perf top [<options>]", table, OPERANDS_NONE}, argv);
	/* Text has no cursor to put on the hottest function, so that must come first. */
	if (!options.profile.children && !interface_is_browser(&interface))
		options.profile.children = CHOICE_NO;
	browsing.percent_limit = text.percent_limit;
	browsing.most_lines = text.most_lines;
	options.record.sampling.sample_cpu = strstr(options.profile.sort ?: "", "cpu");
	if (!options.delay || options.delay > LONGEST_DELAY)
		error("-d takes from 1 to %d seconds", LONGEST_DELAY);
	else if (options.replay.input.path && chooses_sampling(&options.record))
		error("with -i the stream decides what is sampled; give those options to the perf record that writes "
		      "it");
	else if (!annotate_options_check(&browsing.annotate))
		status = exit_status_of(run(&options, &interface, &text, &browsing));
	event_list_release(&options.record.events);
	return status;
}
