#include "base/ranges.h"

void ranges_finish(range_vec *ranges)
{
	vec_sort_by_key(ranges);
	vec_each (range, ranges) {
		const struct range *outer = range > ranges->at ? range_holding(range - 1, range->start) : NULL;

		range->enclosing = outer ? (u32)(range - outer) : 0;
	}
}
