/* The commands. Each returns its exit status, or minus a signal to die of. */
#pragma once

#include "base/error.h"
#include "base/options.h"

typedef int command_main(char **argv);

command_main cmd_annotate, cmd_buildid_list, cmd_evlist, cmd_export, cmd_inject, cmd_archive, cmd_buildid_cache,
	cmd_help, cmd_record, cmd_report, cmd_script, cmd_version, cmd_diff, cmd_top, cmd_list, cmd_probe, cmd_stat;

struct command {
	const char *name;
	command_main *run;
	const char *summary;
	const char *page; /* its manual, from Documentation/ */
};

/* Ends with an entry that has no name. */
extern const struct command commands[];

const struct command *command_named(const char *name);
/* Says that there is no such command, and what may have been meant. */
int command_unknown(const char *name);

static inline int exit_status_of(int result)
{
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}
