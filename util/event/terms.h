/* What stands between an event's slashes, as in cpu/event=0x3c,inv,period=1000/. */
#pragma once

#include "event/event-list.h"

/* The first `wanted` outside single quotes, or else the end of the text. */
const char *find_unquoted(const char *text, char wanted);

/* Whether each of the terms means something to this PMU. */
bool terms_fit(const struct pmu *pmu, const char *text);
/* `pmu` is NULL for an event that has its type and config already. A name= term replaces the spec's name. */
int terms_apply(struct event_list *list, const struct pmu *pmu, const char *text, struct event_spec *spec);

/* Moves a hardware, cache or raw event to one kind of core. */
void bind_to_core(struct perf_event_attr *attr, const struct pmu *pmu);
bool counts_on_cores(const struct perf_event_attr *attr);
