/* Takes exactly argv[1] page faults and prints a line: once, and again for each byte of input. */
#include "spin.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 65536 }; /* the largest on any supported machine */

static _Alignas(PAGE) char initialised[PAGE] = {1};
static _Alignas(PAGE) char zeroed[4 * PAGE];

KEEP static void touch(char *page)
{
	madvise(page, PAGE, MADV_DONTNEED);
	*(volatile char *)page = 1;
}

int main(int argc, char **argv)
{
	long faults = argc > 1 ? atol(argv[1]) : 1000;
	char byte;

	do
		for (long i = 0; i < faults; i++)
			touch(i % 4 ? zeroed + 2 * PAGE : initialised);
	while (write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1);
	return 0;
}
