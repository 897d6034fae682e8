/* Threads. Workers block every signal, which leaves signals to the main thread. */
#pragma once

#include "base/common.h"

#include <pthread.h>

pthread_t thread_start(void *(*run)(void *), void *context);

size_t usable_cpus(void);

/* Calls `work` once for each index below `count`, on as many threads as are useful, and waits. */
void run_in_parallel(size_t count, void (*work)(void *context, size_t index), void *context);

/* The same for work that mostly waits, so that it gets more threads than there are CPUs. */
void wait_in_parallel(size_t count, void (*work)(void *context, size_t index), void *context);

static inline void cleanup_unlock(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Holds the mutex until the end of the scope. */
#define HOLD(mutex) AUTO(cleanup_unlock) UNUSED pthread_mutex_t *held_ = (pthread_mutex_lock(mutex), (mutex))
