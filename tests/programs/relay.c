/*
 * Spins in the function that -DHOT names, on the last CPU and then on the first. Given a program and a count, it then
 * forks that many children in turn, each of which does the same and executes the program.
 */
#include "spin.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef HOT
#define HOT hot
#endif

KEEP static void HOT(const cpu_set_t *allowed)
{
	int ends[2] = {-1, -1};
	cpu_set_t one;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, allowed)) {
			ends[0] = cpu;
			ends[1] = ends[1] < 0 ? cpu : ends[1];
		}
	}
	for (int i = 0; i < 2; i++) {
		CPU_ZERO(&one);
		CPU_SET(ends[i], &one);
		sched_setaffinity(0, sizeof(one), &one);
		SPIN(1);
	}
	sched_setaffinity(0, sizeof(*allowed), allowed);
}

int main(int argc, char **argv)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	HOT(&allowed);
	for (int left = argc > 2 ? atoi(argv[2]) : 0; left; left--) {
		if (fork() == 0) {
			HOT(&allowed);
			execl(argv[1], argv[1], NULL);
			return 1;
		}
		wait(NULL);
	}
	return 0;
}
