/* The syntax of probes. These functions depend on nothing but their text, and print nothing. */
#pragma once

#include "base/buffer.h"

/* The kernel's limits. */
enum { MAX_EVENT_NAME = 63, MAX_ARGUMENT_NAME = 32 };

struct probe_point {
	const char *text;
	const char *function, *file;   /* either may be NULL */
	const char *provider, *marker; /* shell patterns, for an SDT marker */
	u64 offset;
	u32 line, last_line; /* from the function's first, if there is a function */
	bool has_offset, has_line, returns;
};

struct probe_step {
	enum { STEP_DOT, STEP_ARROW, STEP_INDEX } kind;
	const char *member;
	s64 index;
};

struct probe_argument {
	const char *text;
	const char *name;     /* or NULL */
	const char *raw;      /* in the kernel's own syntax; or else: */
	const char *variable; /* or "$retval", "$vars" or "$params" */
	const struct probe_step *steps;
	size_t step_count;
	const char *type; /* or NULL */
	bool in_user_memory;
};

struct probe_spec {
	const char *group, *event; /* or NULL */
	struct probe_point point;
	const struct probe_argument *arguments;
	size_t argument_count;
};

/* These return NULL, or what is wrong. All that they make is in the arena. */

/* [[GROUP:]EVENT=]POINT [ARGUMENT...] */
const char *probe_parse(struct arena *arena, const char *text, struct probe_spec *spec);
/* FUNCTION[@FILE] or FILE, then [:FIRST[+COUNT|-LAST]] */
const char *probe_parse_lines(struct arena *arena, const char *text, struct probe_point *point);

/* Whether a function's name is a shell pattern. In `f(char*)` and `operator[]` the signs stand for themselves. */
bool name_is_pattern(const char *name);
/* Shell patterns joined by !, &, | and brackets. 1 if the name passes, 0 if not, and -1 for a malformed filter. */
int name_filter_passes(const char *filter, const char *name);
/* The nearest thing to `name` that the kernel takes for an event or an argument. */
char *name_for_kernel(struct arena *arena, const char *name, size_t longest);
