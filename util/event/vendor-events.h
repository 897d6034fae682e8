/* The names that processors' makers give their events, through libpfm4, which is loaded on first use. */
#pragma once

#include "event/event-list.h"

/* False if the library is not installed. */
bool vendor_events_available(void);
/* Whether the name starts with an event of this processor, be the rest of it right or wrong. */
bool vendor_event_exists(const char *name);

struct vendor_event {
	struct perf_event_attr attr; /* the type and the configs */
	u64 period, frequency;
	char modifiers[16]; /* ours, for those of libpfm4's that the name had */
};

/* Takes "INST_RETIRED:ANY_P:c=1" and "inst_retired.any_p". Returns what is wrong with the name, or NULL. */
const char *vendor_event_encode(const char *name, struct vendor_event *event);

struct vendor_name {
	const char *name, *source, *description;
};

typedef VEC(struct vendor_name) vendor_name_vec;

/* One for each unit mask of each event, by source. Some are valid only together with another mask. */
void vendor_event_names(struct arena *arena, vendor_name_vec *names);
