/* Calls one function of the C library in a tight loop. argv[1]: strtok or clock_gettime. */
#include "spin.h"

#include <string.h>

int main(int argc, char **argv)
{
	int splits = argc > 1 && strcmp(argv[1], "strtok") == 0;
	char word[] = "word";
	struct timespec now;

	for (long long end = thread_microseconds() + 50000; thread_microseconds() < end;) {
		for (int turn = 0; turn < 20000; turn++) {
			if (splits)
				strtok(word, " ");
			else
				clock_gettime(CLOCK_MONOTONIC, &now);
		}
	}
	return 0;
}
