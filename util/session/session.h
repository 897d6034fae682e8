/* The recorded machine over time: feed it records in order, and it knows each thread and what each address is. */
#pragma once

#include "data/private.h"
#include "data/sample.h"
#include "session/mapping.h"
#include "session/threads.h"
#include "symbol/dsos.h"
#include "symbol/jit-code.h"

struct session {
	const struct recording *recording;
	struct dsos dsos;
	struct threads threads;
	struct map kernel;
	struct map_groups *modules;
	struct map_groups *kernel_symbols; /* these may lie within the extent that a module claims */
	u32 kernel_version;		   /* as struct process's maps_version */
	u32 last_version;
	u32 jit_changes;	      /* counts the processes that begin to generate code, or to log it */
	u64 names_size, names_offset; /* of the names records: all of them expanded, and the furthest in the file */
	u64 time;		      /* of the last record that had one */
	TABLE(struct {
		struct {
			u64 inode, generation;
			u32 major, minor;
		} key;
		struct build_id hash;
	}) file_hashes;
	TABLE(struct {
		u64 key; /* where it starts */
		struct build_id id;
	}) kernel_build_ids;
	TABLE(struct {
		struct named_number key;
		const char *name; /* printable */
	}) number_names;
	struct arena arena;
};

void session_init(struct session *session, const struct recording *recording, const struct symbol_options *options);
void session_release(struct session *session);

/* Takes any record but a sample; those that change nothing are ignored. False when it is damaged. */
bool session_apply(struct session *session, const struct record *record);

/* Moves on to the sample's time. The thread is valid until the next record. */
static inline struct thread *session_thread_of(struct session *session, const struct sample *sample)
{
	struct thread *thread = threads_get(&session->threads, sample->pid, sample->tid);

	session->time = sample->time;
	if (unlikely(thread->process->jit) && jit_code_advance(thread->process->jit, sample->time))
		thread->process->names_version = ++session->last_version;
	return thread;
}

const struct map *session_kernel_map(const struct session *session, u64 address);

/* The map of an address in kernel or user mode, or NULL. Valid until the next record. */
static inline const struct map *session_map(const struct session *session, const struct thread *thread, u16 cpumode,
					    u64 address)
{
	if (cpumode == PERF_RECORD_MISC_USER)
		return map_groups_find(thread->process->maps, address);
	return cpumode == PERF_RECORD_MISC_KERNEL ? session_kernel_map(session, address) : NULL;
}

/* The cpumode of the addresses after a context marker in a call chain. */
u16 cpumode_of_marker(u64 marker);
