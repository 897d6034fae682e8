/* The growable array. Zero-initialise; pointers into it last until it next grows. */
#pragma once

#include "base/memory.h"

#define VEC(...)                             \
	struct {                             \
		__typeof__(__VA_ARGS__) *at; \
		size_t count;                \
		size_t capacity;             \
	}

typedef VEC(u32) u32_vec;
typedef VEC(u64) u64_vec;
typedef VEC(int) int_vec;
typedef VEC(const char *) string_vec;

ALWAYS_INLINE void *vec_storage(void *at, size_t *capacity, size_t needed, size_t item_size)
{
	if (likely(at && needed <= *capacity))
		return at;
	*capacity = MAX(MAX(needed, *capacity * 2), 4);
	return memory_resize(at, *capacity, item_size);
}

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->at))
#define vec_reserve(vec, needed) ((vec)->at = vec_storage((vec)->at, &(vec)->capacity, needed, vec_item_size(vec)))

#define vec_push(vec, ...)                                    \
	do {                                                  \
		__typeof__(*(vec)->at) pushed_ = __VA_ARGS__; \
		vec_reserve(vec, (vec)->count + 1);           \
		(vec)->at[(vec)->count++] = pushed_;          \
	} while (0)

/* Replaces `removed` items at `index` by `added` uninitialised ones. */
#define vec_splice(vec, index, removed, added)                                      \
	do {                                                                        \
		size_t index_ = (index), removed_ = (removed), added_ = (added);    \
		vec_reserve(vec, (vec)->count + added_);                            \
		memmove((vec)->at + index_ + added_, (vec)->at + index_ + removed_, \
			((vec)->count - index_ - removed_) * vec_item_size(vec));   \
		(vec)->count = (vec)->count + added_ - removed_;                    \
	} while (0)

#define vec_append(vec, items, added)                                                            \
	do {                                                                                     \
		size_t appended_ = (added);                                                      \
		vec_reserve(vec, (vec)->count + appended_);                                      \
		if (appended_)                                                                   \
			memcpy((vec)->at + (vec)->count, items, appended_ * vec_item_size(vec)); \
		(vec)->count += appended_;                                                       \
	} while (0)

#define vec_grow_zeroed(vec, needed)                                                                        \
	do {                                                                                                \
		size_t needed_ = (needed);                                                                  \
		if (unlikely(needed_ > (vec)->count || !(vec)->at)) {                                       \
			vec_reserve(vec, needed_);                                                          \
			memset((vec)->at + (vec)->count, 0, (needed_ - (vec)->count) * vec_item_size(vec)); \
			(vec)->count = needed_;                                                             \
		}                                                                                           \
	} while (0)

#define vec_last(vec) (&(vec)->at[(vec)->count - 1])
#define vec_release(vec) (free((vec)->at), (vec)->at = NULL, (vec)->count = (vec)->capacity = 0)
#define vec_sort(vec, compare) ((vec)->count ? qsort((vec)->at, (vec)->count, vec_item_size(vec), compare) : (void)0)
#define vec_each(item, vec) \
	for (__typeof__ (&*(vec)->at)(item) = (vec)->at; (item) && (item) < (vec)->at + (vec)->count; (item)++)

/* A vector starts with its storage pointer. */
#define AUTO_VEC AUTO_FREE
