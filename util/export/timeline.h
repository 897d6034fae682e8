/* An export's samples, thread by thread and in time order. */
#pragma once

#include "export/formats.h"

struct tick {
	u64 time; /* since the first sample */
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
	u64 length; /* nanoseconds from the first sample to the last */
	u64 grain;  /* with waits, the longest tick: a longer wait is spread over several. Else 0. */
};

/* The profile must have kept its moments. */
void timeline_build(struct timeline *timeline, const struct exported *exported);
void timeline_release(struct timeline *timeline);
