/* The names of the kernel's generic events, in both directions. */
#pragma once

#include "base/buffer.h"
#include "data/format.h"

/* Sets type and config for a hardware, software, cache or raw (rNNN) event. */
bool event_name_to_attr(const char *name, struct perf_event_attr *attr);
/* The name with its modifiers, for a recording that stores none. */
void event_name_from_attr(struct buffer *name, const struct perf_event_attr *attr);
/* Without modifiers. */
void event_base_name(struct buffer *name, const struct perf_event_attr *attr);
/* The spellings of a hardware or software event, ending with NULL; or NULL past the last event of its type. */
const char *const *event_spellings(u32 type, size_t config);
/* The known name nearest to a mistyped one, or NULL. */
const char *event_name_suggestion(const char *name);

/* It counts nanoseconds on the CPU. */
static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* With the kernel excluded it would count nothing. */
static inline bool attr_happens_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}
