/* `perf record` from start to finish. */
#pragma once

#include "event/sampling.h"
#include "event/target.h"

struct record_options {
	struct target_options target;
	struct event_list events;
	const char *default_event_cgroups; /* a -G that came before any -e */
	struct sampling sampling;
	const char *output;
	u64 compression_level;
	u64 delay_ms;
	bool no_cache, all_build_ids, no_unwind, no_symbols;
	char **command;	  /* the workload; may be empty */
	char **arguments; /* our own, for the header */
};

/* Returns the exit status, which is the workload's if all went well; or minus the signal to die of. */
int record_run(struct record_options *options);
