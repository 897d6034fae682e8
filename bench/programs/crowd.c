/* Thousands of threads that all live at once, each with a little work at a depth of its own. */
#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 3000, STACK_SIZE = 256 * 1024, ROUNDS = 4 };

static pthread_barrier_t barrier;

static int by_value(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

__attribute__((noinline)) static int sort_at_depth(int depth, unsigned seed)
{
	int values[6000];

	if (depth)
		return sort_at_depth(depth - 1, seed) ^ rand_r(&seed);
	for (size_t i = 0; i < sizeof(values) / sizeof(*values); i++)
		values[i] = rand_r(&seed) / 2;
	qsort(values, sizeof(values) / sizeof(*values), sizeof(*values), by_value);
	return values[0];
}

static void *work(void *number)
{
	for (int round = 0; round < ROUNDS; round++) {
		pthread_barrier_wait(&barrier);
		*(int *)number += sort_at_depth(*(int *)number & 7, (unsigned)round) & 8;
	}
	return NULL;
}

int main(void)
{
	static pthread_t threads[THREADS];
	static int numbers[THREADS];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_barrier_init(&barrier, NULL, THREADS);
	for (int i = 0; i < THREADS; i++) {
		numbers[i] = i;
		if (pthread_create(&threads[i], &attributes, work, &numbers[i]))
			return 1;
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
