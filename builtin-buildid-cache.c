#include "builtin.h"

#include "archive/cache-actions.h"
#include "ui/output.h"

int cmd_buildid_cache(char **argv)
{
	struct cache_actions actions = {0};
	bool chatty = false;
	const struct option table[] = {
		OPTION_STRING('a', "add", &actions.add, "file[,file...]", "add these files, with their debug files"),
		OPTION_STRING('u', "update", &actions.update, "file[,file...]", "add them, replacing what is there"),
		OPTION_STRING('r', "remove", &actions.remove, "file[,file...]", "remove these builds"),
		OPTION_STRING('p', "purge", &actions.purge, "file[,file...]",
			      "remove every build that had these paths"),
		OPTION_FLAG('P', "purge-all", &actions.purge_all, "remove everything"),
		OPTION_FLAG('l', "list", &actions.list, "list what is cached"),
		OPTION_STRING('M', "missing", &actions.missing, "recording",
			      "list what this recording needs and is not"),
		OPTION_FLAG('f', "force", &actions.force, "read a recording that belongs to another user"),
		OPTION_FLAG('v', "verbose", &chatty, "say what is added and removed"),
		OPTIONS_END,
	};

	if (!argv[1]) {
		error("say what to do: see 'perf buildid-cache -h'");
		return EXIT_USAGE;
	}
	options_parse(&(struct command_line){"perf buildid-cache <options>", table, OPERANDS_NONE}, argv);
	messages_set_verbosity(verbosity_from(false, chatty));

	AUTO_OUTPUT output = {0};

	return exit_status_of(cache_actions_run(&actions, &output.text));
}
