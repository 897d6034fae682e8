/* A bar on standard error, drawn only on a terminal and only once the work has taken half a second. */
#pragma once

#include "base/common.h"

/* Zero-initialise, and keep one for all the stages of a command. One thread at a time. */
struct progress {
	u64 next_draw; /* monotonic nanoseconds */
	bool drawn;
};

/* `total` is 0 when it is not known; `done` then counts bytes. A NULL progress draws nothing. */
void progress_update(struct progress *progress, const char *stage, u64 done, u64 total);
void progress_clear(struct progress *progress);
/* Clears it for good, because the terminal is needed for something else. */
void progress_stop(struct progress *progress);
