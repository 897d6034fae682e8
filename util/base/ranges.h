/* Address ranges that may nest or overlap, each with a number. Add them, call ranges_finish(), then look up. */
#pragma once

#include "base/sort.h"

struct range {
	u64 start, end;
	u32 item;
	u32 enclosing; /* how many entries back the nearest one is that holds `start`, or 0 */
};

typedef VEC(struct range) range_vec;

void ranges_finish(range_vec *ranges);

/* From `range` back, the first that holds the address; or NULL. */
static inline const struct range *range_holding(const struct range *range, u64 address)
{
	while (range && address >= range->end)
		range = range->enclosing ? range - range->enclosing : NULL;
	return range;
}

/* Of those that hold the address, the one that starts last; or NULL. */
static inline const struct range *ranges_find(const range_vec *ranges, u64 address)
{
	size_t count = vec_count_up_to(ranges, address);

	return range_holding(count ? &ranges->at[count - 1] : NULL, address);
}

/* The next one that holds it, or NULL. */
static inline const struct range *ranges_find_next(const struct range *range, u64 address)
{
	return range_holding(range->enclosing ? range - range->enclosing : NULL, address);
}
