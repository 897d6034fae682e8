/* What the suites share. */
#pragma once

#include "base/common.h"

#include <check.h>

/* A property test is a loop test, whose index `_i` is its seed. */
enum { SEEDS = 8 };

void add_container_tests(TCase *tests);
void add_text_tests(TCase *tests);
void add_symbol_tests(TCase *tests);
void add_event_tests(TCase *tests);
void add_trace_tests(TCase *tests);

/* SplitMix64, which gives the same numbers with every C library. */
static inline u64 random_next(u64 *state)
{
	u64 value = *state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static inline u32 random_below(u64 *state, u32 limit)
{
	return (u32)(random_next(state) % limit);
}

/* For inner loops: ck_assert() writes to a file even when it holds. */
#define REQUIRE(condition) ((condition) ? (void)0 : require_failed(#condition, __FILE__, __LINE__))

_Noreturn void require_failed(const char *condition, const char *file, int line);

#define add_table_test(tests, test, table) tcase_add_loop_test(tests, test, 0, (int)ARRAY_SIZE(table))
#define add_property_test(tests, test) tcase_add_loop_test(tests, test, 0, SEEDS)
