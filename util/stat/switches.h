/*
 * A command's context switches, for a user who may not count in the kernel. Its resource usage has them, together
 * with those of the children that it waited for. To learn of any others, perf adopts them while the command runs.
 */
#pragma once

#include "event/workload.h"
#include "stat/counts.h"

/* Zero-initialise. */
struct switches {
	bool wanted;
	bool incomplete;
	u64 before; /* while the command waited to be started */
};

/* Call once the counters are open. Takes over the denied events that it can stand in for. */
void switches_begin(struct switches *switches, struct counts *counts, const struct workload *workload);
/* Collects the adopted processes that have ended. */
void switches_collect_orphans(struct switches *switches, const struct workload *workload);
/* Adds the count, or else denies the events again. */
void switches_end(struct switches *switches, struct counts *counts, const struct workload *workload, u64 elapsed);
