/* An export's samples, thread by thread and in time order. */
#pragma once

#include "export/formats.h"

struct tick {
	u64 time; /* since the first sample; or if there are slices, which one */
	u64 period;
	u32 node; /* of the flame */
};

struct strip {
	struct {
		s32 pid, tid;
	} key;
	const char *name; /* the last that it had */
	VEC(struct tick) ticks;
};

struct timeline {
	TABLE(struct strip) strips;
	size_t samples;
	u64 slices, slice_length; /* or 0 */
	u64 grain;		  /* with waits, the longest tick: a longer wait is spread over several. Else 0. */
};

/* The profile must have kept its moments. With `most_slices`, a strip has one tick for each slice and node. */
void timeline_build(struct timeline *timeline, const struct exported *exported, u64 most_slices);
void timeline_release(struct timeline *timeline);
