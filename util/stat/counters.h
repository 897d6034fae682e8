/* The kernel's counters for one run: one for each event and thread or CPU. */
#pragma once

#include "stat/counts.h"

#include <sys/resource.h>

struct open_counter {
	int fd;
	bool leads, starts_at_exec;
	struct count *count;
	int cpu;       /* -1 for a task's */
	bool replaced; /* it is closed once it has been read */
	struct reading last;
};

/* Zero-initialise. */
struct counters {
	struct counts *counts;
	const struct target *target;
	VEC(struct open_counter) open;
	const int *reopened_cpu; /* while counters are being opened on that one alone */
	struct rlimit usual_descriptors;
};

/*
 * They start disabled, and each event's `access` is settled. The descriptor limit is raised until they are closed,
 * which they must be even after a failure.
 */
int counters_open(struct counters *counters, struct counts *counts, const struct target *target);
void counters_close(struct counters *counters);

/* After a CPU has come online: says what is missed, and gives it new counters, which start disabled. */
void counters_take_cpu(struct counters *counters, int cpu);

/* A command's counters turn themselves on when it executes, unless counting is delayed. */
void counters_start(const struct counters *counters);
void counters_stop(const struct counters *counters);
/* Adds what is new since the last call to the counts. */
void counters_read(struct counters *counters);
