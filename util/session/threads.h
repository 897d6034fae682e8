/* Threads and their processes, as they are at the current point of a recording. */
#pragma once

#include "base/intern.h"
#include "symbol/map-groups.h"

struct process {
	s32 pid;
	u32 threads;
	struct map_groups *maps;
	struct dso *jit;   /* its generated code, or NULL */
	u32 names_version; /* like the next, but it also changes when generated code does */
	u32 maps_version;  /* equal versions mean equal maps, in any process at any time; 0 is no maps */
};

bool process_is_32_bit(const struct process *process);

struct thread {
	s32 tid;
	u32 comm; /* an id in `comms` */
	bool named;
	u64 exited_at; /* 0 while it runs */
	struct process *process;
};

enum { EXITED_THREADS_KEPT = 1024 };

/* Zero-initialise. */
struct threads {
	TABLE(struct {
		s32 key;
		struct thread *thread;
	}) by_tid;
	TABLE(struct {
		s32 key;
		struct process *process;
	}) by_pid;
	struct thread *last_found;
	struct interner comms; /* printable */
	/* A thread is still sampled on its way out, so it is forgotten only after many others have exited. */
	s32 exited[EXITED_THREADS_KEPT];
	u64 exits;
};

void threads_release(struct threads *threads);

struct thread *threads_find_or_add(struct threads *threads, s32 pid, s32 tid);

/* Never NULL. Valid until the next fork or exit. */
static inline struct thread *threads_get(struct threads *threads, s32 pid, s32 tid)
{
	struct thread *last = threads->last_found;

	return likely(last && last->tid == tid && last->process->pid == pid) ? last :
									       threads_find_or_add(threads, pid, tid);
}

static inline const char *threads_comm(const struct threads *threads, u32 comm)
{
	return threads->comms.items.at[comm].bytes;
}

void threads_apply_comm(struct threads *threads, const struct comm_record *record);
void threads_apply_fork(struct threads *threads, const struct task_record *record);
void threads_apply_exit(struct threads *threads, const struct task_record *record);
