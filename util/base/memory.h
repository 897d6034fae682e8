/* Allocation that exits rather than fails, and arenas for data that is freed all at once. */
#pragma once

#include "base/common.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

ALLOCATES void *memory_new(size_t size);
ALLOCATES void *memory_zeroed(size_t count, size_t size);
ALLOCATES void *memory_resize(void *memory, size_t count, size_t size);
ALLOCATES void *memory_copy(const void *bytes, size_t size);
ALLOCATES char *string_copy(const char *string);
ALLOCATES char *string_format(const char *format, ...) PRINTF(1, 2);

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
