/* The events of perf stat: those of -e, the default ones, those of -d, and the times that perf takes itself. */
#pragma once

#include "data/event-names.h"
#include "stat/options.h"

/* The attr type of the times, which the kernel never sees. Their config is an enum own_time. */
#define TYPE_OWN_TIME UINT32_MAX

enum own_time { TIME_ELAPSED, TIME_USER, TIME_SYSTEM, OWN_TIMES };

/* What the kernel let us have. */
enum access {
	ACCESS_UNTRIED,
	ACCESS_FULL,
	ACCESS_USER_ONLY,
	ACCESS_IF_IN_USER, /* a tracepoint, which is counted wholly if it fires in user space, or else not at all */
	ACCESS_BY_RUSAGE,  /* denied, but the command's resource usage has it */
	ACCESS_DENIED,
	ACCESS_UNSUPPORTED,
};

struct stat_event {
	const struct event_spec *spec;
	const char *name;
	struct perf_event_attr attr;
	enum access access;
	bool optional; /* not shown where it is unsupported */
};

typedef VEC(struct stat_event) stat_event_vec;

/* Takes a struct event_list. */
option_setter stat_add_events;

/* Completes the options' list, which `events` then point into. */
int stat_events_choose(struct stat_options *options, bool system_wide, stat_event_vec *events);
/* Call when the kernel had to be left out of `attr`. */
void stat_event_lose_kernel(struct stat_event *event, struct arena *arena);

static inline bool stat_event_is(const struct stat_event *event, u32 type, u32 config)
{
	/* The upper half names a hybrid CPU's PMU. */
	return event->attr.type == type && (u32)event->attr.config == config;
}

/* Whether it exists on one kind of a hybrid CPU's cores only. */
static inline bool stat_event_is_hybrid(const struct stat_event *event)
{
	return event->spec->cpus && !event->spec->whole_machine;
}
