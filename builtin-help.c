#include "builtin.h"

#include "ui/output.h"

static void add_overview(struct buffer *text)
{
	buffer_add_string(text, "\n usage: perf [--version] [--help] [--no-pager] [--buildid-dir FOLDER] COMMAND "
				"[ARGUMENTS]\n\n The commands are:\n");
	for (const struct command *command = commands; command->name; command++)
		buffer_add_format(text, "   %-15s %s\n", command->name, command->summary);
	buffer_add_string(
		text, "\n See 'perf help COMMAND' for a command's manual, and 'perf COMMAND -h' for its options.\n\n");
}

int cmd_help(char **argv)
{
	const struct option table[] = {OPTION_ACCEPTED('a', "all", "list all the commands"), OPTIONS_END};
	int operands = options_parse(&(struct command_line){"perf help [<command>]", table, OPERANDS_ANYWHERE}, argv);
	const struct command *command = operands ? command_named(argv[0]) : NULL;
	AUTO_OUTPUT output = {0};

	if (operands && !command)
		return command_unknown(argv[0]);
	if (command)
		buffer_add_string(&output.text, command->page);
	else
		add_overview(&output.text);
	return EXIT_SUCCESS;
}
