/* What one `perf probe` command asks for. */
#pragma once

#include "probe/plan.h"

struct probe_actions {
	struct plan_options options;
	string_vec add, define, remove, variables;
	const char *list, *functions; /* a filter, or "" for the default one; NULL if not asked for */
	const char *lines;
	const char *filter, *source_folder;
	bool dry_run, force, with_globals, mangled;
};

/* Listings go to `out`, and what was changed to standard error. */
int probe_actions_run(struct probe_actions *actions, struct buffer *out);
void probe_actions_release(struct probe_actions *actions);
