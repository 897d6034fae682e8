/* Loads the symbols of dsos on another thread, while the samples that hit them are still being counted. */
#pragma once

#include "symbol/dso.h"

#include <pthread.h>

/* Zero-initialise. */
struct preloader {
	bool running, with_lines;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct dso *) queue;
	size_t next;
	bool stopping;
};

void preloader_start(struct preloader *preloader, bool with_lines);
/* Until the preloader is stopped, the caller must leave the dso alone, unless it is the kernel or a module. */
void preloader_add(struct preloader *preloader, struct dso *dso);
/* Waits for the dso that is being loaded, and leaves the rest. */
void preloader_stop(struct preloader *preloader);
