/* Sorting and searching arrays whose items start with a u64 key: an address or a time. */
#pragma once

#include "base/vec.h"

/* Stable; linear in the count, and one pass when the items are in order already. */
void sort_by_key(void *items, size_t count, size_t item_size);

/* In a sorted array, how many items have a key of at most `key`. */
ALWAYS_INLINE size_t count_up_to_key(const void *items, size_t count, size_t item_size, u64 key)
{
	size_t low = 0;

	while (count) {
		size_t half = count / 2;
		bool below = *(const loose_u64 *)((const char *)items + (low + half) * item_size) <= key;

		low = below ? low + count - half : low;
		count = half;
	}
	return low;
}

#define vec_sort_by_key(vec) sort_by_key((vec)->at, (vec)->count, vec_item_size(vec))
#define vec_count_up_to(vec, key) count_up_to_key((vec)->at, (vec)->count, vec_item_size(vec), key)
