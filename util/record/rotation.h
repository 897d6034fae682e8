/* `perf record --switch-output`: when one file ends and the next begins, and what the finished ones are called. */
#pragma once

#include "base/options.h"
#include "data/destination.h"

struct rotation_options {
	bool enabled;	    /* at least on SIGUSR2 */
	u64 size, interval; /* bytes and nanoseconds; 0 for no such limit */
	u64 most_files;	    /* 0 for all */
	bool timestamped;   /* even a lone file */
};

/* Takes a struct rotation_options: "signal", "100M" or "30s". */
option_setter rotation_set_trigger;

/* Zero-initialise, and set the options. */
struct rotation {
	struct rotation_options options;
	u64 file_began;	  /* on the monotonic clock */
	u64 opening_size; /* of the file before its first sample */
	VEC(char *) finished;
};

bool rotation_is_due(const struct rotation *rotation, u64 size, u64 now);
/* Adds the time to a finished file's name, and removes the oldest past the limit. Returns that name, or NULL. */
const char *rotation_file_away(struct rotation *rotation, const char *path);
void rotation_release(struct rotation *rotation);
