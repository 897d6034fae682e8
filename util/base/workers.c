#include "base/workers.h"

#include "base/error.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

enum { MAX_WORKERS = 16 };

struct job {
	void (*work)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
};

static int try_thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t blocked, before;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);

	int failure = pthread_create(thread, NULL, run, context);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure;
}

pthread_t thread_start(void *(*run)(void *), void *context)
{
	pthread_t thread;
	int failure = try_thread_start(&thread, run, context);

	if (failure)
		die("cannot start a thread: %s; raise `ulimit -u` or `ulimit -v`", strerror(failure));
	return thread;
}

static void *take_work(void *context)
{
	struct job *job = context;

	for (size_t index; (index = job->next++) < job->count;)
		job->work(job->context, index);
	return NULL;
}

static void run_job(struct job job, size_t threads)
{
	pthread_t helpers[MAX_WORKERS];
	size_t started = 0, wanted = MIN(MIN(job.count, threads), MAX_WORKERS);

	while (started + 1 < wanted && try_thread_start(&helpers[started], take_work, &job) == 0)
		started++;
	take_work(&job);
	while (started)
		pthread_join(helpers[--started], NULL);
}

size_t usable_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? MAX_WORKERS : (size_t)CPU_COUNT(&cpus);
}

void run_in_parallel(size_t count, void (*work)(void *context, size_t index), void *context)
{
	run_job((struct job){work, context, count, 0}, usable_cpus());
}

void wait_in_parallel(size_t count, void (*work)(void *context, size_t index), void *context)
{
	run_job((struct job){work, context, count, 0}, MAX_WORKERS / 2);
}
