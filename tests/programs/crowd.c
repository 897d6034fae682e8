/*
 * Two threads print their function's name and their id, wait for the end of input, and spin. The first then starts a
 * third. With argv[1] "orphans" the main thread exits at once; a number adds that many idle threads, and brief ones.
 */
#include "spin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_t start(void *(*function)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 * 1024);
	if (pthread_create(&thread, &attributes, function, NULL))
		exit(1);
	return thread;
}

static void announce_and_wait(const char *name)
{
	char byte;

	printf("%s %ld\n", name, syscall(SYS_gettid));
	fflush(stdout);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
}

KEEP static void *latecomer(void *nothing)
{
	SPIN(50);
	return nothing;
}

KEEP static void *first(void *nothing)
{
	announce_and_wait("first");
	SPIN(50);
	pthread_join(start(latecomer), NULL);
	return nothing;
}

KEEP static void *second(void *nothing)
{
	announce_and_wait("second");
	SPIN(50);
	return nothing;
}

static void *idle(void *nothing)
{
	pause();
	return nothing;
}

static void *brief(void *nothing)
{
	usleep(2000);
	return nothing;
}

static _Noreturn void *churn(__attribute__((unused)) void *nothing)
{
	for (;;)
		pthread_join(start(brief), NULL);
}

int main(int argc, char **argv)
{
	int extra = argc > 1 ? atoi(argv[1]) : 0;

	for (int i = 0; i < extra; i++)
		start(i < extra - 4 ? idle : churn);

	pthread_t threads[] = {start(first), start(second)};

	if (argc > 1 && strcmp(argv[1], "orphans") == 0)
		pthread_exit(NULL);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	return 0;
}
