/* Stacks that are hard to unwind. argv[1] names one; each spends its time in `leaf` or where it says. */
#include "spin.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MILLISECONDS = 150 };

static volatile long sink;

KEEP static void leaf(void)
{
	SPIN(MILLISECONDS);
}

KEEP static void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		leaf();
	sink++;
}

KEEP static void deep(void)
{
	volatile char secret[] = "a secret on the stack";

	recurse(999);
	sink = secret[0] == 'a';
}

KEEP static void too_deep(void)
{
	recurse(20000);
}

KEEP static void untouched_buffer(void)
{
	volatile char buffer[40000];

	buffer[0] = 1;
	for (int i = 0; i < 4; i++)
		leaf();
	sink = buffer[0] == 1;
}

/* The thread's stack is fresh, so the buffer's pages are not in memory. */
KEEP static void *worker(void *function)
{
	((void (*)(void))function)();
	return NULL;
}

KEEP static void on_thread(void (*function)(void))
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, (void *)function);
	pthread_join(thread, NULL);
}

KEEP static void thread(void)
{
	on_thread(leaf);
}

KEEP static void hole(void)
{
	on_thread(untouched_buffer);
}

KEEP static void handler(int number)
{
	leaf();
	sink = -number;
}

KEEP static void interrupted(void)
{
	struct sigaction action = {.sa_handler = handler};

	sigaction(SIGALRM, &action, NULL);
	sink = 0;
	ualarm(1000, 0);
	while (sink >= 0)
		;
}

/* The call is this function's last instruction, so its return address is in the next function. */
KEEP static _Noreturn void spin_and_exit(void)
{
	leaf();
	_exit(0);
}

KEEP static void never_returns(void)
{
	spin_and_exit();
}

/* Realigning the stack makes the frame's address an expression. */
KEEP static void realigned(void)
{
	_Alignas(64) volatile char aligned[64];
	volatile char *variable = __builtin_alloca(16 + (size_t)sink);

	aligned[0] = variable[0] = 1;
	leaf();
	sink = aligned[0] == variable[0];
}

KEEP static void poll_time(void)
{
	struct timespec now;

	for (long long end = thread_microseconds() + MILLISECONDS * 1000LL; thread_microseconds() < end;)
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP static void through_stub(void)
{
	for (long i = 0; i < 100000000; i++)
		sink = labs(i);
}

KEEP static void vforks(void)
{
	for (int i = 0; i < 500; i++) {
		pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is what is tested */

		if (child == 0) {
			execl("/bin/true", "true", NULL);
			_exit(1);
		}
		waitpid(child, NULL, 0);
	}
}

KEEP int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{"deep", deep},		  {"too_deep", too_deep},	{"thread", thread},
		{"hole", hole},		  {"interrupted", interrupted}, {"never_returns", never_returns},
		{"realigned", realigned}, {"poll_time", poll_time},	{"through_stub", through_stub},
		{"vforks", vforks},
	};

	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++)
		if (strcmp(argv[1], cases[i].name) == 0)
			cases[i].run();
	return 0;
}
