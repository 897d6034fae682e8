#include "builtin.h"

#include "base/version.h"
#include "ui/output.h"

int cmd_version(char **argv)
{
	const struct option table[] = {OPTIONS_END};
	AUTO_OUTPUT output = {.unpaged = true};

	options_parse(&(struct command_line){"perf version", table, OPERANDS_NONE}, argv);
	buffer_add_string(&output.text, "perf version " PERF_VERSION "\n");
	return EXIT_SUCCESS;
}
