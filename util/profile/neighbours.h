/* The lines that call one line of a histogram, and those that it calls. */
#pragma once

#include "profile/histogram.h"

struct neighbour {
	u32 key; /* its entry */
	u64 period;
};

typedef TABLE(struct neighbour) neighbour_table;

/*
 * Heaviest first, so they cannot be searched. With recursion a sample counts once: for the caller of the outermost
 * call, and for the callee of the innermost.
 */
struct neighbours {
	neighbour_table callers, callees;
};

void neighbours_find(struct neighbours *neighbours, const struct histogram *histogram, const struct entry *entry);
void neighbours_release(struct neighbours *neighbours);
