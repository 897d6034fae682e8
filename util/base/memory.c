#include "base/memory.h"

#include "base/buffer.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>

#ifndef LARGEST_ARENA_CHUNK
#define LARGEST_ARENA_CHUNK (256 * KIB)
#endif

struct arena_chunk {
	struct arena_chunk *next;
	char bytes[];
};

static void *checked(void *memory)
{
	if (!memory) {
		/* die() would allocate. */
		fputs("fatal: out of memory\n", stderr);
		_exit(EXIT_FAILURE);
	}
	return memory;
}

void *memory_new(size_t size)
{
	return checked(malloc(MAX(size, 1)));
}

void *memory_zeroed(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, MAX(count, 1), size));
}

void *memory_copy(const void *bytes, size_t size)
{
	return size ? memcpy(memory_new(size), bytes, size) : memory_new(1);
}

char *string_copy(const char *string)
{
	return checked(strdup(string));
}

char *string_vformat(const char *format, va_list arguments)
{
	struct buffer text = {0};

	buffer_add_vformat(&text, format, arguments);
	return buffer_string(&text);
}

char *string_format(const char *format, ...)
{
	return FORMATTED(format);
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = ALIGN_UP(size, 8);
	if (size > arena->left || !arena->at) {
		arena->chunk_size = MIN(arena->chunk_size * 2 + 256, LARGEST_ARENA_CHUNK);
		arena->left = MAX(arena->chunk_size, size);

		struct arena_chunk *chunk = memory_new(sizeof(*chunk) + arena->left);

		chunk->next = arena->chunks;
		arena->chunks = chunk;
		arena->at = chunk->bytes;
	}
	arena->at += size;
	arena->left -= size;
	return arena->at - size;
}

void *arena_zeroed(struct arena *arena, size_t size)
{
	return memset(arena_alloc(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	char *copy = arena_alloc(arena, size + 1);

	if (size)
		memcpy(copy, bytes, size);
	copy[size] = '\0';
	return copy;
}

char *arena_strdup(struct arena *arena, const char *string)
{
	return arena_copy(arena, string, strlen(string));
}

char *arena_format(struct arena *arena, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	return arena_strdup(arena, text);
}

void arena_release(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){0};
}

void memory_prefer_huge_pages(void)
{
	const size_t huge_page = 2 * MIB, reserved = 256 * MIB;
	char *start = sbrk(0);

	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 8 * MIB);
	mallopt(M_TRIM_THRESHOLD, (int)(2 * reserved));
	mallopt(M_TOP_PAD, (int)reserved);
	/* The heap grows by the padding now, so that the advice has something to apply to. */
	void *volatile growth = malloc(huge_page);

	free(growth);
	mallopt(M_TOP_PAD, (int)huge_page);
	start += -(uintptr_t)start % huge_page;
	if ((char *)sbrk(0) > start)
		madvise(start, (size_t)((char *)sbrk(0) - start), MADV_HUGEPAGE);
}

void memory_separate_heaps(void)
{
	mallopt(M_ARENA_MAX, 16);
}
