#include "base/sort.h"

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS, FEW_RUNS = 16 };

struct array {
	char *items;
	size_t count;
	size_t item_size;
};

ALWAYS_INLINE u64 key_at(struct array array, size_t index)
{
	return *(const loose_u64 *)(array.items + index * array.item_size);
}

ALWAYS_INLINE void copy_item(struct array from, size_t index, char *to, size_t slot)
{
	memcpy(to + slot * from.item_size, from.items + index * from.item_size, from.item_size);
}

ALWAYS_INLINE size_t run_end(struct array array, size_t start)
{
	if (start == array.count)
		return start;
	while (++start < array.count && key_at(array, start - 1) <= key_at(array, start))
		;
	return start;
}

/* Merges ascending runs in pairs. Returns how many it wrote. */
ALWAYS_INLINE size_t merge_pass(struct array from, char *to)
{
	size_t runs = 0;

	for (size_t slot = 0; slot < from.count; runs++) {
		size_t left = slot, middle = run_end(from, left), right = middle, end = run_end(from, middle);

		while (slot < end) {
			bool take_left = right == end || (left < middle && key_at(from, left) <= key_at(from, right));

			copy_item(from, take_left ? left++ : right++, to, slot++);
		}
	}
	return runs;
}

ALWAYS_INLINE void radix_pass(struct array from, char *to, int shift)
{
	size_t slots[DIGIT_VALUES] = {0}, total = 0;

	for (size_t i = 0; i < from.count; i++)
		slots[key_at(from, i) >> shift & (DIGIT_VALUES - 1)]++;
	for (size_t digit = 0; digit < DIGIT_VALUES; digit++) {
		total += slots[digit];
		slots[digit] = total - slots[digit];
	}
	for (size_t i = 0; i < from.count; i++)
		copy_item(from, i, to, slots[key_at(from, i) >> shift & (DIGIT_VALUES - 1)]++);
}

/* Rings give a few long runs, which merge best; symbol tables are shuffled, and sort best by digits. */
ALWAYS_INLINE void sort_array(struct array array)
{
	size_t runs = 1;
	u64 varying = 0;

	for (size_t i = 1; i < array.count; i++) {
		runs += key_at(array, i - 1) > key_at(array, i);
		varying |= key_at(array, i - 1) ^ key_at(array, i);
	}
	if (runs == 1)
		return;

	AUTO_FREE char *scratch = memory_new(array.count * array.item_size);
	bool merge = runs <= FEW_RUNS || array.count < DIGIT_VALUES / 4;
	char *home = array.items, *to = scratch;

	while (merge ? runs > 1 : varying != 0) {
		char *from = array.items;

		if (merge) {
			runs = merge_pass(array, to);
		} else {
			int shift = __builtin_ctzll(varying);

			radix_pass(array, to, shift);
			varying &= ~((u64)(DIGIT_VALUES - 1) << shift);
		}
		array.items = to;
		to = from;
	}
	if (array.items != home)
		memcpy(home, array.items, array.count * array.item_size);
}

void sort_by_key(void *items, size_t count, size_t item_size)
{
	/* The common sizes get copies of constant length. */
	if (item_size == 16)
		sort_array((struct array){items, count, 16});
	else if (item_size == 24)
		sort_array((struct array){items, count, 24});
	else if (item_size == 32)
		sort_array((struct array){items, count, 32});
	else
		sort_array((struct array){items, count, item_size});
}
