/* Turns probes as users write them into the kernel's definitions, without setting any. */
#pragma once

#include "probe/subject.h"

enum { DEFAULT_MAX_PROBES = 128 };

struct plan_options {
	struct subject_options subject;
	bool no_inlines;
	u64 max_probes; /* for one spec */
};

struct planned_event {
	const char *group, *name;
	bool in_kernel, returns;
	const char *description; /* "work:4 in /usr/bin/app with a b" */
	string_vec probes;	 /* for each, its place and arguments */
};

/* Zero-initialise. */
struct plan {
	VEC(struct planned_event) events;
	int_vec files; /* held open for the probes that name them */
	struct arena arena;
};

/* Adds the events of one probe: several if it has a pattern. */
int plan_add(struct plan *plan, const struct plan_options *options, const char *text);
void plan_release(struct plan *plan);

#define AUTO_PLAN AUTO(plan_release) struct plan

/* Adds a line of kprobe_events or uprobe_events. */
void add_definition(struct buffer *text, const struct planned_event *event, const char *probe);
