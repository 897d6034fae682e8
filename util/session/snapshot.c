#include "session/snapshot.h"

#include <sys/mman.h>

static void add(const struct session *session, struct buffer *out, const void *fixed, size_t size, const char *string)
{
	record_build(out, fixed, size, string, session->recording->events.at[0], NULL);
}

static void add_sections(const struct session *session, struct buffer *out, const struct dso *module)
{
	AUTO_BUFFER payload = {0};

	buffer_add_u64(&payload, module->base);
	vec_each (section, &module->sections) {
		buffer_add_u64(&payload, module->base + section->offset);
		buffer_add_terminated(&payload, section->name);
	}
	if (module->sections.count)
		private_record_build(out, session->recording, PRIVATE_MODULE_SECTIONS, 0, payload.at, payload.size);
}

static void add_kernel_map(const struct session *session, struct buffer *out, const struct map *map)
{
	const struct dso *dso = map->dso;
	bool is_kernel = dso->kind == DSO_KERNEL;
	struct private_kernel_build_id identity = {map->start, dso->identity.build_id};
	struct mmap_record record = {{PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL},
				     -1,
				     0,
				     map->start,
				     map->end - map->start,
				     is_kernel ? dso->base : 0};
	AUTO_FREE char *name = string_format("%s%s", dso->path, is_kernel && dso->base_symbol ? dso->base_symbol : "");

	/* What is left past a module that was loaded over its middle. */
	if (!is_kernel && map->start != dso->base)
		return;
	if (identity.id.size)
		private_record_build(out, session->recording, PRIVATE_KERNEL_BUILD_ID, 0, &identity, sizeof(identity));
	add(session, out, &record, sizeof(record), name);
	add_sections(session, out, dso);
}

static void add_kernel(const struct session *session, struct buffer *out)
{
	if (session->kernel.dso)
		add_kernel_map(session, out, &session->kernel);
	for (size_t i = 0; session->modules && i < session->modules->maps.count; i++)
		add_kernel_map(session, out, &session->modules->maps.at[i]);
	for (size_t i = 0; session->kernel_symbols && i < session->kernel_symbols->maps.count; i++) {
		const struct map *map = &session->kernel_symbols->maps.at[i];
		struct ksymbol_record record = {{PERF_RECORD_KSYMBOL},
						map->start - map->offset,
						(u32)map->dso->size,
						PERF_RECORD_KSYMBOL_TYPE_BPF};

		add(session, out, &record, sizeof(record), map->dso->path);
	}
}

static void add_user_map(const struct session *session, struct buffer *out, s32 pid, const struct map *map)
{
	const struct identity *identity = &map->dso->identity;
	struct mmap2_record record = {{PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER},
				      pid,
				      pid,
				      map->start,
				      map->end - map->start,
				      map->offset,
				      {{identity->major, identity->minor, identity->inode, identity->generation}},
				      PROT_READ | (map->executable ? PROT_EXEC : 0),
				      MAP_PRIVATE};

	record.header.misc |= map->executable ? 0 : PERF_RECORD_MISC_MMAP_DATA;
	if (identity->build_id.size) {
		record.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		record.major = 0;
		record.build_id_size = identity->build_id.size;
		memcpy(record.build_id, identity->build_id.bytes, sizeof(record.build_id));
	} else if (identity->hash.size || identity->escaped) {
		/* The inode only ties the two records together, so any will do that is on no device. */
		struct private_file_hash hash = {.inode = record.inode = map->dso->id + 1,
						 .hash_size = identity->hash.size};

		memcpy(hash.hash, identity->hash.bytes, sizeof(hash.hash));
		private_record_build(out, session->recording, PRIVATE_FILE_HASH, 0, &hash, sizeof(hash));
	}
	add(session, out, &record, sizeof(record), map->dso->jit ? "//anon" : map->dso->path);
}

void session_snapshot(const struct session *session, struct buffer *out)
{
	const struct threads *threads = &session->threads;
	AUTO_TABLE TABLE(struct {
		s32 key;
		const struct map_groups *maps;
	}) processes = {0};

	add_kernel(session, out);
	vec_each (entry, &threads->by_tid) {
		const struct thread *thread = entry->thread;
		struct comm_record record = {{PERF_RECORD_COMM}, thread->process->pid, thread->tid};

		/* One that has just exited may still be sampled on its way out. */
		if (thread->exited_at && thread->exited_at + 100 * NS_PER_MS < session->time)
			continue;
		if (thread->named && thread->tid)
			add(session, out, &record, sizeof(record), threads_comm(threads, thread->comm));
		table_get(&processes, record.pid)->maps = thread->process->maps;
	}
	vec_each (process, &processes)
		for (size_t i = 0; process->maps && i < process->maps->maps.count; i++)
			add_user_map(session, out, process->key, &process->maps->maps.at[i]);
}
