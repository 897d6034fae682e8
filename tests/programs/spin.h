/* Burning a known amount of CPU time inside the calling function. */
#pragma once

#include <time.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline __attribute__((always_inline)) long long thread_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* A macro, so that the loop has the caller's name and line. */
#define SPIN(milliseconds)                                                               \
	do {                                                                             \
		for (long long spin_end = thread_microseconds() + (milliseconds)*1000LL; \
		     thread_microseconds() < spin_end;)                                  \
			for (volatile int spin_turn = 0; spin_turn < 200000;)            \
				spin_turn = spin_turn + 1;                               \
	} while (0)
