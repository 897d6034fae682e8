#include "builtin.h"

#include "base/file.h"
#include "data/destination.h"
#include "ui/list-text.h"
#include "ui/output.h"

int cmd_list(char **argv)
{
	struct catalogue_query query = {.words = argv};
	struct list_style style = {.descriptions = true};
	const char *path = NULL;
	const struct option table[] = {
		OPTION_FLAG('d', "desc", &style.descriptions, "describe vendors' events (the default)"),
		OPTION_FLAG('v', "long-desc", &query.every_pmu, "show each of a PMU's numbered copies"),
		OPTION_FLAG(0, "details", &style.encodings, "show what each name stands for"),
		OPTION_ACCEPTED(0, "deprecated", "show deprecated events too, as is always done"),
		OPTION_STRING(0, "unit", &query.pmu, "pmu", "only the events of this PMU"),
		OPTION_FLAG('j', "json", &style.json, "print JSON"),
		OPTION_FLAG(0, "raw-dump", &style.names_only, "print only the names, on one line"),
		OPTION_STRING('o', "output", &path, "file", "write to this file"),
		OPTIONS_END,
	};
	const char *usage = "perf list [<options>] [hw|sw|cache|tracepoint|pmu|pfm|<pattern>]...";

	options_parse(&(struct command_line){usage, table, OPERANDS_ANYWHERE}, argv);
	query.with_fields = style.encodings;
	/* Completion reads the names while the user types. */
	messages_set_verbosity(verbosity_from(style.names_only, false));
	query.lenient = style.names_only;

	AUTO(catalogue_release) struct catalogue catalogue = {0};

	if (catalogue_fill(&catalogue, &query))
		return EXIT_FAILURE;

	AUTO_CLOSE int file = path ? destination_open_plain(path, O_TRUNC) : -1;

	if (path && (file < 0 || dup2(file, STDOUT_FILENO) < 0))
		return EXIT_FAILURE;

	AUTO_OUTPUT output = {.unpaged = style.names_only};

	list_text_add(&output.text, &catalogue, &style);
	return EXIT_SUCCESS;
}
