/* What `perf probe` shows without changing anything. A `filter` is as name_filter_passes() takes it. */
#pragma once

#include "probe/plan.h"

int list_installed(struct buffer *out, const char *filter);
int list_functions(struct buffer *out, struct subject *subject, const char *filter, bool mangled);
/* `source_folder` may be NULL. */
int list_lines(struct buffer *out, struct subject *subject, const char *text, const char *source_folder);
int list_variables(struct buffer *out, struct subject *subject, const char *text, const char *filter,
		   bool with_globals);

/* "  group:name   (on description)" */
void add_event_line(struct buffer *out, const char *group, const char *name, const char *description);
/* The filter may be for GROUP:EVENT or for EVENT. */
bool event_passes(const char *filter, const char *group, const char *name);
