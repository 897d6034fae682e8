/* A hot function in a header, which is inlined into inlined.c. */
#pragma once

extern volatile long total;

static inline __attribute__((always_inline)) void inner(long turns)
{
	for (long i = 0; i < turns; i++) /* inner loop */
		total += i;		 /* inner body */
}
