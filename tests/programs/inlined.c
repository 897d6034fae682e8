/* main -> work -> outer -> inner for most of the time, where the last two are inlined. Tests find lines by comment. */
#include "inlined.h"

#include "spin.h"

#include <stdlib.h>

volatile long total;

static inline __attribute__((always_inline)) void outer(long turns)
{
	inner(turns); /* calls inner */
}

KEEP static void work(long turns)
{
	outer(turns);			      /* calls outer */
	for (long i = 0; i < turns / 3; i++)  /* own loop */
		total ^= i;		      /* own body */
	total = atol(getenv("UNSET") ?: "0"); /* calls out */
}

KEEP int main(void)
{
	for (long long end = thread_microseconds() + 120000; thread_microseconds() < end;)
		work(3000000); /* calls work */
	return 0;
}
