#include "builtin.h"

#include "ui/listings.h"
#include "ui/output.h"

int cmd_evlist(char **argv)
{
	struct replay_options input = {0};
	struct evlist_options options = {0};
	const struct option table[] = {
		INPUT_OPTIONS(&input.input),
		OPTION_FLAG('F', "freq", &options.rates, "show each event's frequency or period"),
		OPTION_FLAG('g', "group", &options.groups, "show groups"),
		OPTION_FLAG('v', "verbose", &options.attrs, "show all of each event's settings"),
		OPTIONS_END,
	};

	options_parse(&(struct command_line){"perf evlist [<options>]", table, OPERANDS_NONE}, argv);

	AUTO_REPLAY *replay = replay_open(&input);
	AUTO_OUTPUT output = {.unpaged = true};

	if (!replay)
		return EXIT_FAILURE;
	evlist_text_add(&output.text, replay->recording, &options);
	return exit_status_of(reader_finish(replay->reader));
}
