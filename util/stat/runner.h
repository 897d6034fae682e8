/* Runs perf stat: starts the command, counts until something ends it, and prints. */
#pragma once

#include "stat/options.h"

/* Returns the exit status, or minus a signal to die of. */
int stat_run(struct stat_options *options);
