/*
 * `perf record --overwrite`: the latest records, in memory. They are kept in stretches that each begin with a snapshot
 * of the session, so that the oldest can be let go and what is left still stands alone.
 */
#pragma once

#include "session/transcriber.h"

struct stretch {
	struct buffer snapshot, records;
	u64 samples_before; /* the transcriber's count when it began */
	u64 first_time;
	u32_vec hits; /* dsos */
};

/* Zero-initialise, and set the first two. */
struct history {
	struct transcriber *transcriber;
	size_t capacity;
	VEC(struct stretch) stretches;
};

/* Takes the writer's pending records. Names stay with the writer, since any stretch may need them. */
void history_take(struct history *history);
/* Writes all that is kept and forgets it. The transcriber and its session then tell of that alone. */
void history_write(struct history *history);
void history_release(struct history *history);
