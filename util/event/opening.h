/* Opening an event, as sampling and counting both do it. Failures set errno and print nothing. */
#pragma once

#include "event/event-list.h"

#include <sys/resource.h>

struct place {
	pid_t task; /* a thread, a cgroup's descriptor, or -1 */
	int cpu, group_fd;
	unsigned long flags;
};

/* -1 for a whole CPU, or a cgroup's part of one. */
static inline pid_t place_thread(const struct place *place)
{
	return place->flags & PERF_FLAG_PID_CGROUP ? -1 : place->task;
}

static inline bool is_denial(int cause)
{
	return cause == EACCES || cause == EPERM;
}

/* The folder of a cgroup, named from the root of the perf_event hierarchy. Says why it failed. */
int cgroup_open(const char *name);

int open_at(const struct perf_event_attr *attr, const struct place *place);
/* An event's first open settles in `attr` whatever the user left open: precision, guests, and the kernel. */
int open_settling(const struct event_spec *spec, struct perf_event_attr *attr, const struct place *place);
bool can_open(const struct perf_event_attr *attr, pid_t task, int cpu);
/* Whether an event that its group's leader refused would open without it. Keeps errno. */
bool opens_alone(const struct event_spec *spec, struct perf_event_attr attr, struct place place);
/* Whether the machine has a counter that can sample cycles, with times from this clock. */
bool can_sample_cycles(clockid_t clock);
/* Gives the kernel the event's --filter, if it has one. Says why it failed. */
int apply_filter(int fd, const struct event_spec *spec);
/* The name of an event that had to leave the kernel out, for the caller to free. */
char *user_only_name(const char *name);

void raise_soft_limit(__rlimit_resource_t resource);
