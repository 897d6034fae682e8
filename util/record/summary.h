/* What `perf record` says when it ends. */
#pragma once

#include "event/cpu-time.h"
#include "event/sampling.h"
#include "unwind/unwinder.h"

/* Nanoseconds. */
struct wait_totals {
	u64 blocked, preempted;
	/* Of those two: with no stack from the kernel, with none as it began before sampling, and with a cut one. */
	u64 dropped, unread, truncated;
	bool stacks_denied;
};

struct summary {
	const char *path; /* of the last file */
	u64 files;
	u64 size, unpacked_size; /* the latter is 0 without compression */
	u64 samples, lost, lost_tracking, throttles;
	u64 stacks[STACK_OUTCOMES];
	const struct sampling *sampling;
	bool lowered_to_fit;
	u64 wall_time;
	struct cpu_time cpu_time;
	bool follows_tasks; /* rather than CPUs */
	struct wait_totals waits;
	const struct jit_code *unnamed_code; /* a hot one, or NULL */
	const char *jit_problem;
	bool kernel_denied, kernel_hidden;
};

void summary_print(const struct summary *summary);
