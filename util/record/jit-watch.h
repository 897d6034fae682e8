/*
 * Follows the files in which runtimes name their generated code. They are reached through each process's own view,
 * taken as soon as it maps such code, so that it may be in a container and be gone by the time they are read.
 */
#pragma once

#include "session/session.h"

#include <pthread.h>

struct jit_watch {
	pthread_mutex_t lock;
	TABLE(struct jit_process {
		s32 key;       /* pid */
		int tmp;       /* its /tmp, or -1 */
		int dump, map; /* or -1, as they are once the session has them */
		bool has_log;
		s64 own_pid; /* as it knows itself */
		s64 user;
		u64 started;	 /* wall-clock nanoseconds */
		u64 exited;	 /* record time, or 0 */
		struct dso *dso; /* of its generated code, once the session has come that far */
	}) processes;
	u64 polled_at;
};

void jit_watch_init(struct jit_watch *watch);
void jit_watch_release(struct jit_watch *watch);

/* Takes each mapping and task record as soon as it is written. Any thread may call it. */
void jit_watch_see(struct jit_watch *watch, const struct record *record);
/* Reads what the runtimes have added. `now` is on the records' clock, or 0 between polls. True if there was anything.
 */
bool jit_watch_poll(struct jit_watch *watch, struct session *session, u64 now);
