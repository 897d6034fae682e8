/* What `perf buildid-cache` does. Lists of files are separated by commas. */
#pragma once

#include "base/buffer.h"

struct cache_actions {
	const char *add, *remove, *update, *purge;
	const char *missing; /* a recording */
	bool purge_all, list, force;
};

/* Listings go to `text`. */
int cache_actions_run(const struct cache_actions *actions, struct buffer *text);
