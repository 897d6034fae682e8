/* What to sample or count: threads, CPUs or the whole machine. */
#pragma once

#include "base/vec.h"

struct target_options {
	const char *pids, *tids, *user, *cpus;
	bool all_cpus;
};

static inline bool target_options_attach(const struct target_options *options)
{
	return options->pids || options->tids || options->user;
}

struct task {
	s32 pid, tid;
};

struct target {
	bool system_wide; /* every task on `cpus`, rather than `tasks` */
	bool attached;	  /* the tasks were running already */
	bool optional;	  /* tasks that may not be sampled are passed over */
	bool whole_processes;
	VEC(struct task) tasks;
	int_vec cpus, online_cpus;
	bool every_cpu;	   /* -C did not choose among them */
	u64_vec cpu_lives; /* by CPU: a number that changes each time it comes online */
};

/* With no options the target is `workload`, or the whole machine if that is 0. Release it even after a failure. */
int target_init(struct target *target, const struct target_options *options, pid_t workload);
void target_release(struct target *target);

/* Whether all its threads, or with `whole_processes` all their processes, have ended. */
bool target_has_exited(const struct target *target);

/*
 * The CPUs that have come online since the last call, however briefly they were away. The kernel ends a CPU's own
 * events for good when it goes offline; those of a task go on.
 */
void target_find_arrivals(struct target *target, int_vec *cpus);
