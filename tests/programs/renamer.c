/* One thread is named phase1 and then phase2, each while it spins in a function of that name. The other is left be. */
#include "spin.h"

#include <pthread.h>

KEEP static void phase1(void)
{
	SPIN(60);
}

KEEP static void phase2(void)
{
	SPIN(60);
}

static void *change_names(void *nothing)
{
	pthread_setname_np(pthread_self(), "phase1");
	phase1();
	pthread_setname_np(pthread_self(), "phase2");
	phase2();
	return nothing;
}

KEEP static void steady(void)
{
	SPIN(120);
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, change_names, NULL);
	steady();
	return pthread_join(thread, NULL);
}
