/* Integer types, compiler hints and scope-bound cleanup, for every file. */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

/* A word inside a recording, where nothing is sure to be aligned. */
typedef u64 __attribute__((aligned(1), may_alias)) loose_u64;
typedef u32 __attribute__((aligned(1), may_alias)) loose_u32;
typedef u16 __attribute__((aligned(1), may_alias)) loose_u16;

#define PACKED __attribute__((packed, may_alias))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
/* Declares `symbol` as the text of a file of the project. The Makefile must know that the object depends on it. */
#define EMBED_TEXT(symbol, path)                                                                  \
	__asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char(symbol)[]
#define UNUSED __attribute__((unused))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ALIGN_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))
#define BIT(n) (UINT64_C(1) << (n))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_close(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(cleanup_free)
#define AUTO_CLOSE AUTO(cleanup_close)

/* Moves a descriptor out of an AUTO_CLOSE variable. */
static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* The end of a range, stopping at the top of the address space. */
static inline u64 range_end(u64 start, u64 size)
{
	return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}

static inline double percent_of(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
