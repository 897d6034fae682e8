/* The CPU time that /proc says has been used. */
#pragma once

#include "event/target.h"

struct cpu_time {
	u64 user, kernel; /* nanoseconds */
};

/* What the target's tasks, or CPUs, have used so far. */
struct cpu_time target_cpu_time(const struct target *target);
/* Of a process and the children that it has waited for. Zero when it is gone. */
struct cpu_time process_cpu_time(pid_t pid);
