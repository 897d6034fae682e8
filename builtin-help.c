#include "builtin.h"

#include "base/text.h"
#include "ui/manual-text.h"
#include "ui/output.h"

#include <sys/ioctl.h>

enum { USUAL_COLUMNS = 80, FEWEST_COLUMNS = 20 };

EMBED_TEXT(guide_page, "Documentation/guide.md");
EMBED_TEXT(names_page, "Documentation/names.md");
EMBED_TEXT(browser_page, "Documentation/browser.md");
EMBED_TEXT(differences_page, "Documentation/differences.md");
EMBED_TEXT(format_page, "Documentation/file-format.md");

static const struct topic {
	const char *name, *summary, *page;
} topics[] = {
	{"guide", "The commands for common tasks", guide_page},
	{"names", "Where the names of functions come from", names_page},
	{"browser", "The views and keys of report, annotate and top", browser_page},
	{"differences", "Where this perf departs from upstream's", differences_page},
	{"file-format", "What a recording holds", format_page},
};

static void add_overview(struct buffer *text)
{
	buffer_add_string(text, "\n usage: perf [--version] [--help] [--no-pager] [--buildid-dir FOLDER] COMMAND "
				"[ARGUMENTS]\n\n The commands are:\n");
	for (const struct command *command = commands; command->name; command++)
		buffer_add_format(text, "   %-15s %s\n", command->name, command->summary);
	buffer_add_string(text, "\n The other topics are:\n");
	for (size_t i = 0; i < ARRAY_SIZE(topics); i++)
		buffer_add_format(text, "   %-15s %s\n", topics[i].name, topics[i].summary);
	buffer_add_string(text,
			  "\n See 'perf help NAME' for a manual, and 'perf COMMAND -h' for a command's options.\n\n");
}

static const char *page_named(const char *name)
{
	const struct command *command = command_named(name);

	for (size_t i = 0; i < ARRAY_SIZE(topics); i++)
		if (string_equal(topics[i].name, name))
			return topics[i].page;
	return command ? command->page : NULL;
}

static void add_page(struct buffer *text, const char *page)
{
	struct winsize window = {0};

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);

	int columns = window.ws_col ? MAX(window.ws_col, FEWEST_COLUMNS) : USUAL_COLUMNS;

	manual_text_add(text, page, columns);
	manual_text_add(text, "\n'perf help' lists the other manuals, such as 'perf help names'.", columns);
}

int cmd_help(char **argv)
{
	const struct option table[] = {OPTION_ACCEPTED('a', "all", "list all the commands"), OPTIONS_END};
	int operands = options_parse(
		&(struct command_line){"perf help [<command> | <topic>]", table, OPERANDS_ANYWHERE}, argv);
	const char *page = operands ? page_named(argv[0]) : NULL;
	AUTO_OUTPUT output = {0};

	if (operands && !page)
		return command_unknown(argv[0]);
	if (page)
		add_page(&output.text, page);
	else
		add_overview(&output.text);
	return EXIT_SUCCESS;
}
