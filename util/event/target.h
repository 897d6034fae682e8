/* What to sample or count: threads, CPUs or the whole machine. */
#pragma once

#include "base/vec.h"

struct target_options {
	const char *pids, *tids, *user, *cpus;
	bool all_cpus;
};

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

/* The folder of a cgroup, named from the root of the perf_event hierarchy. */
int cgroup_open(const char *name);

struct cpu_time {
	u64 user, kernel; /* nanoseconds */
};

/* What the target's tasks, or CPUs, have used so far. */
struct cpu_time target_cpu_time(const struct target *target);
/* Of a process and the children that it has waited for. Zero when it is gone. */
struct cpu_time process_cpu_time(pid_t pid);
/* The context switches of one thread so far. */
u64 thread_switches(pid_t tid);
