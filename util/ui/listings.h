/* The text of `perf evlist` and `perf buildid-list`. */
#pragma once

#include "session/replay.h"

struct evlist_options {
	bool attrs, rates, groups;
};

void evlist_text_add(struct buffer *text, const struct recording *recording, const struct evlist_options *options);

/* The recording's table of build-ids; or, if it has none or `only_hit` is set, those of the files with samples. */
void build_ids_text_add(struct buffer *text, struct replay *replay, bool only_hit);
