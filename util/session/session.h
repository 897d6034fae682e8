/* The recorded machine over time: feed it records in order, and it knows each thread and what each address is. */
#pragma once

#include "data/sample.h"
#include "session/threads.h"
#include "symbol/dsos.h"

struct session {
	const struct recording *recording;
	struct dsos dsos;
	struct threads threads;
	struct map kernel;
	struct map_groups *modules;
	struct map_groups *kernel_symbols; /* these may lie within the extent that a module claims */
	u32 kernel_version;		   /* as struct process's maps_version */
	u32 last_version;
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
};

void session_init(struct session *session, const struct recording *recording, const struct symbol_options *options);
void session_release(struct session *session);

/* Takes any record; those that change nothing are ignored. */
void session_apply(struct session *session, const struct record *record);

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

/* MMAP and MMAP2 in one form. */
struct mapping {
	s32 pid, tid;
	u64 start, size, offset;
	const char *path;
	struct identity identity;
	bool executable;
};

struct mapping mapping_from_record(const struct record_header *header);
/* What a user-space mapping's name says that it is. */
enum dso_kind mapping_kind(const char *path);
/* The path without the kernel's " (deleted)". The caller frees it. */
char *mapping_undeleted_path(const struct mapping *mapping);
