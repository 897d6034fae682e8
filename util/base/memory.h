/* Allocation that exits rather than fails, and arenas for data that is freed all at once. */
#pragma once

#include "base/common.h"

#include <stdarg.h>

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

ALLOCATES void *memory_new(size_t size);
ALLOCATES void *memory_zeroed(size_t count, size_t size);
ALLOCATES void *memory_resize(void *memory, size_t count, size_t size);
ALLOCATES void *memory_copy(const void *bytes, size_t size);
ALLOCATES char *string_copy(const char *string);
ALLOCATES char *string_format(const char *format, ...) PRINTF(1, 2);
ALLOCATES char *string_vformat(const char *format, va_list arguments) PRINTF(1, 0);

/* In a function whose last parameters are `format, ...`: their text, for the caller to free. */
#define FORMATTED(format)                                         \
	({                                                        \
		va_list arguments_;                               \
		va_start(arguments_, format);                     \
		char *text_ = string_vformat(format, arguments_); \
		va_end(arguments_);                               \
		text_;                                            \
	})

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))

/* Zero-initialise. Allocations are 8-byte aligned and never move. One thread at a time. */
struct arena {
	struct arena_chunk *chunks;
	char *at;
	size_t left;
	size_t chunk_size;
};

ALLOCATES void *arena_alloc(struct arena *arena, size_t size);
ALLOCATES void *arena_zeroed(struct arena *arena, size_t size);
/* The copy is followed by a NUL. */
ALLOCATES void *arena_copy(struct arena *arena, const void *bytes, size_t size);
ALLOCATES char *arena_strdup(struct arena *arena, const char *string);
ALLOCATES char *arena_format(struct arena *arena, const char *format, ...) PRINTF(2, 3);
void arena_release(struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_zeroed(arena, sizeof(type)))
#define AUTO_ARENA AUTO(arena_release) struct arena

/*
 * For a command that builds large tables and exits. Page faults are a third of such a run, so all threads share
 * one heap of huge pages.
 */
void memory_prefer_huge_pages(void);
/* Gives threads that start later their own heaps again, for libdw, which allocates each row of a line table. */
void memory_separate_heaps(void);
