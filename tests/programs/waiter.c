/*
 * Waits in the ways that its arguments say, one after another.
 *   nap:MS      sleeps
 *   deep:MS     sleeps under 100 KiB of stack
 *   work:MS     spins
 *   thread:MS   joins a thread that naps
 *   child:MS    waits for a child that naps
 *   compete:MS  spins on one CPU with a thread that does too
 *   rally:N     sends a byte to a thread and back, N times
 *   listen      prints a line and waits for a byte
 */
#include "spin.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int there[2], back[2];
static long amount;

static void check(int succeeded)
{
	if (!succeeded)
		exit(1);
}

KEEP static void *nap(void *unused)
{
	usleep(amount * 1000);
	return unused;
}

KEEP static void deep(int levels)
{
	volatile char room[1024];

	room[0] = 0;
	if (levels)
		deep(levels - 1);
	else
		nap(NULL);
	room[1] = room[0];
}

KEEP static void *work(void *unused)
{
	SPIN(amount);
	return unused;
}

KEEP static void *serve(void *unused)
{
	for (long i = 0; i < amount; i++)
		check(write(there[1], "", 1) == 1 && read(back[0], &(char){0}, 1) == 1);
	return unused;
}

KEEP static void *answer(void *unused)
{
	for (long i = 0; i < amount; i++)
		check(read(there[0], &(char){0}, 1) == 1 && write(back[1], "", 1) == 1);
	return unused;
}

KEEP static void together(void *(*ours)(void *), void *(*theirs)(void *))
{
	pthread_t thread;

	check(pthread_create(&thread, NULL, theirs, NULL) == 0);
	if (ours)
		ours(NULL);
	pthread_join(thread, NULL);
}

KEEP static void await_child(void)
{
	if (fork() == 0)
		_exit(nap(NULL) != NULL);
	wait(NULL);
}

KEEP static void listen_for_byte(void)
{
	check(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &(char){0}, 1) >= 0);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	check(sched_setaffinity(0, sizeof(one), &one) == 0);
}

int main(int argc, char **argv)
{
	check(pipe(there) == 0 && pipe(back) == 0);
	for (int i = 1; i < argc; i++) {
		const char *step = strsep(&argv[i], ":");

		amount = argv[i] ? atol(argv[i]) : 0;
		if (!strcmp(step, "compete") || !strcmp(step, "rally"))
			stay_on_this_cpu();
		if (!strcmp(step, "nap"))
			nap(NULL);
		else if (!strcmp(step, "deep"))
			deep(100);
		else if (!strcmp(step, "work"))
			work(NULL);
		else if (!strcmp(step, "thread"))
			together(NULL, nap);
		else if (!strcmp(step, "child"))
			await_child();
		else if (!strcmp(step, "compete"))
			together(work, work);
		else if (!strcmp(step, "rally"))
			together(serve, answer);
		else
			listen_for_byte();
	}
	return 0;
}
