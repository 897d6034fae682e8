/* The checked reader under every binary format. Failure sticks, so callers test `overrun` once. */
#pragma once

#include "base/common.h"

struct cursor {
	const u8 *at;
	size_t left;
	bool foreign; /* integers are in the other byte order */
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){.at = bytes, .left = size};
}

/* The next `size` bytes, or NULL. */
ALWAYS_INLINE const void *cursor_take(struct cursor *cursor, u64 size)
{
	const u8 *taken = cursor->at;

	if (unlikely(size > cursor->left || !taken)) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return taken;
}

ALWAYS_INLINE const void *cursor_take_array(struct cursor *cursor, u64 count, size_t item_size)
{
	u64 size;

	return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

ALWAYS_INLINE u8 cursor_u8(struct cursor *cursor)
{
	const u8 *value = cursor_take(cursor, 1);

	return value ? *value : 0;
}

#define DEFINE_CURSOR_READ(bits)                                                              \
	ALWAYS_INLINE u##bits cursor_u##bits(struct cursor *cursor)                           \
	{                                                                                     \
		const loose_u##bits *value = cursor_take(cursor, sizeof(*value));             \
                                                                                              \
		return !value ? 0 : cursor->foreign ? __builtin_bswap##bits(*value) : *value; \
	}

DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

/* See buffer_add_varint(). */
static inline u64 cursor_varint(struct cursor *cursor)
{
	u64 value = 0;

	for (int shift = 0; shift < 64; shift += 7) {
		u8 byte = cursor_u8(cursor);

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor->overrun = true;
	return 0;
}

static inline u64 cursor_signed_varint(struct cursor *cursor)
{
	u64 value = cursor_varint(cursor);

	return value >> 1 ^ (0 - (value & 1));
}

/* A NUL-terminated string in a field of `size` bytes; "" and an overrun when it has no end. */
static inline const char *cursor_string_field(struct cursor *cursor, u64 size)
{
	const char *string = cursor_take(cursor, size);

	if (string && memchr(string, '\0', size))
		return string;
	cursor->overrun |= size != 0;
	return "";
}

static inline const char *cursor_string(struct cursor *cursor)
{
	return cursor_string_field(cursor, cursor->left ? strnlen((const char *)cursor->at, cursor->left) + 1 : 1);
}

/* Turns an integer of any width into the other byte order. */
static inline void swap_bytes(void *integer, size_t size)
{
	for (u8 *low = integer, *high = low + size - 1; low < high; low++, high--) {
		u8 byte = *low;

		*low = *high;
		*high = byte;
	}
}
