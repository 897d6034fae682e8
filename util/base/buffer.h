/* A growable run of bytes, for building text and records. Zero-initialise. */
#pragma once

#include "base/vec.h"

#include <stdarg.h>

struct buffer {
	char *at;
	size_t size;
	size_t capacity;
};

#define AUTO_BUFFER AUTO(buffer_release) struct buffer

static inline void buffer_release(struct buffer *buffer)
{
	free(buffer->at);
	*buffer = (struct buffer){0};
}

/* Room for `size` more bytes, which the caller fills and then counts. */
ALWAYS_INLINE char *buffer_room(struct buffer *buffer, size_t size)
{
	buffer->at = vec_storage(buffer->at, &buffer->capacity, buffer->size + size, 1);
	return buffer->at + buffer->size;
}

ALWAYS_INLINE void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_room(buffer, size), bytes, size);
	buffer->size += size;
}

ALWAYS_INLINE void buffer_add_char(struct buffer *buffer, char c)
{
	buffer_add(buffer, &c, 1);
}

ALWAYS_INLINE void buffer_add_string(struct buffer *buffer, const char *string)
{
	buffer_add(buffer, string, strlen(string));
}

static inline void buffer_add_u32(struct buffer *buffer, u32 value)
{
	buffer_add(buffer, &value, sizeof(value));
}

static inline void buffer_add_u64(struct buffer *buffer, u64 value)
{
	buffer_add(buffer, &value, sizeof(value));
}

/* Adds nothing for a count below 1. */
void buffer_add_repeated(struct buffer *buffer, char c, ptrdiff_t count);
void buffer_add_format(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
void buffer_add_vformat(struct buffer *buffer, const char *format, va_list arguments) PRINTF(2, 0);

/* Faster than a format, for text written per sample. Numbers are right-aligned in `width`, filled with `fill`. */
void buffer_add_decimal(struct buffer *buffer, u64 value, int width, char fill);
void buffer_add_hex(struct buffer *buffer, u64 value, int width, char fill);

/* The contents with a NUL after them; still owned by the buffer. */
char *buffer_string(struct buffer *buffer);

/* With its NUL. */
static inline void buffer_add_terminated(struct buffer *buffer, const char *string)
{
	buffer_add(buffer, string, strlen(string) + 1);
}

/* Seven bits a byte, lowest first. */
void buffer_add_varint(struct buffer *buffer, u64 value);

/* For a difference, which may be below zero: the sign goes in the lowest bit. */
static inline void buffer_add_signed_varint(struct buffer *buffer, u64 difference)
{
	buffer_add_varint(buffer, difference << 1 ^ (u64)((s64)difference >> 63));
}
