#include "session/session.h"

#include "base/compress.h"
#include "base/text.h"
#include "symbol/embedded.h"
#include "symbol/running-kernel.h"

#define KERNEL_NAME "[kernel.kallsyms]"

void session_init(struct session *session, const struct recording *recording, const struct symbol_options *options)
{
	*session = (struct session){.recording = recording};
	dsos_init(&session->dsos, recording, options);
}

void session_release(struct session *session)
{
	threads_release(&session->threads);
	map_groups_put(session->modules);
	map_groups_put(session->kernel_symbols);
	table_release(&session->file_hashes);
	table_release(&session->kernel_build_ids);
	table_release(&session->number_names);
	arena_release(&session->arena);
	dsos_release(&session->dsos);
}

u16 cpumode_of_marker(u64 marker)
{
	switch (marker) {
	case (u64)PERF_CONTEXT_KERNEL:
		return PERF_RECORD_MISC_KERNEL;
	case (u64)PERF_CONTEXT_USER:
		return PERF_RECORD_MISC_USER;
	case (u64)PERF_CONTEXT_HV:
		return PERF_RECORD_MISC_HYPERVISOR;
	case (u64)PERF_CONTEXT_GUEST_KERNEL:
		return PERF_RECORD_MISC_GUEST_KERNEL;
	case (u64)PERF_CONTEXT_GUEST_USER:
		return PERF_RECORD_MISC_GUEST_USER;
	default:
		return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
	}
}

static void map_kernel(struct session *session, const struct mapping *mapping, u64 time)
{
	const char *symbol = after_prefix(mapping->path, KERNEL_NAME);
	struct dso_key key = {DSO_MODULE,     'k',	   mapping->path, {.build_id = mapping->identity.build_id},
			      mapping->start, .time = time};
	struct map map = {mapping->start, range_end(mapping->start, mapping->size), 0, NULL, true};

	__auto_type known = table_find(&session->kernel_build_ids, mapping->start);

	if (known) {
		key.identity.build_id = known->id;
		table_remove(&session->kernel_build_ids, known);
	}
	session->kernel_version = ++session->last_version;
	if (symbol) {
		key = (struct dso_key){DSO_KERNEL, 'k', KERNEL_NAME, key.identity, mapping->offset};
		map.offset = map.start;
		map.dso = dsos_get(&session->dsos, &key);
		if (*symbol && !map.dso->base_symbol)
			map.dso->base_symbol = arena_strdup(&map.dso->arena, symbol);
		if (!session->dsos.kernel)
			session->dsos.kernel = map.dso;
		/* Upstream's range leaves out the init code, which idle CPUs' stacks return to; it is empty if hidden.
		 */
		map.end = mapping->size ? MAX(map.end, range_end(map.start, KERNEL_EXTENT)) : UINT64_MAX;
		session->kernel = map;
	} else if (mapping->path[0] == '/' || mapping->path[0] == '[') {
		const struct map_groups *modules = session->modules;
		size_t next = modules ? vec_count_up_to(&modules->maps, map.start) : 0;

		/* A size from /proc/modules can reach into the next module; a module that was just loaded is exact. */
		if (!mapping->tid && modules && next < modules->maps.count)
			map.end = MIN(map.end, modules->maps.at[next].start);
		map.dso = string_equal(mapping->path, NO_MODULE_NAME) ? NULL : dsos_get(&session->dsos, &key);
		map_groups_insert(&session->modules, &map);
	}
}

static struct dso *generated_code_of(struct session *session, const struct thread *thread, u64 time)
{
	struct process *process = thread->process;

	if (process->jit)
		return process->jit;

	AUTO_FREE char *path = string_format("/tmp/perf-%d.map", process->pid);

	/* The base sets it apart from that of any other program that had this pid. */
	process->jit = dsos_get(&session->dsos, &(struct dso_key){DSO_ANONYMOUS, '.', path,
								  .base = ++session->jit_changes, .time = time});
	process->jit->jit = NEW(struct jit_code);
	process->jit->jit->pid = process->pid;
	process->jit->jit->command =
		threads_comm(&session->threads, threads_get(&session->threads, process->pid, process->pid)->comm);
	return process->jit;
}

static struct dso *dso_of_user_mapping(struct session *session, const struct mapping *mapping, u64 time)
{
	struct dso_key key = {mapping_kind(mapping->path), '.', mapping->path, mapping->identity, .time = time};
	const struct identity *inode = &mapping->identity;
	__auto_type known =
		table_find(&session->file_hashes, {inode->inode, inode->generation, inode->major, inode->minor});
	AUTO_FREE char *path = NULL;

	if (key.kind == DSO_ANONYMOUS)
		key.identity = (struct identity){0};
	else if (key.kind == DSO_VDSO)
		key.size = mapping->start <
			   BIT(32); /* each word size has its own, and only a 32-bit process has it this low */
	else if (known && inode->inode)
		key.identity = (struct identity){.hash = known->hash, .escaped = !known->hash.size};
	if (key.kind == DSO_FILE && (key.identity.build_id.size || key.identity.hash.size))
		key.path = path = mapping_undeleted_path(mapping);
	return dsos_get(&session->dsos, &key);
}

static void map_user(struct session *session, const struct mapping *mapping, u64 time)
{
	const struct thread *thread = threads_get(&session->threads, mapping->pid, mapping->tid);
	struct process *process = thread->process;
	struct dso *dso = mapping_is_generated_code(mapping) ? generated_code_of(session, thread, time) :
							       dso_of_user_mapping(session, mapping, time);
	u64 offset = dso->kind == DSO_ANONYMOUS ? mapping->start : dso->kind == DSO_VDSO ? 0 : mapping->offset;

	map_groups_insert(&process->maps, &(struct map){mapping->start, range_end(mapping->start, mapping->size),
							offset, dso, mapping->executable});
	process->maps_version = process->names_version = ++session->last_version;
	if (mapping_is_jitdump(mapping)) {
		struct jit_code *jit = generated_code_of(session, thread, time)->jit;

		jit->dump_path = dso->path;
		jit->dump_inode = mapping->identity.inode;
		session->jit_changes++;
	}
}

static void apply_kernel_symbol(struct session *session, const struct ksymbol_record *record)
{
	struct map map = {record->start, range_end(record->start, record->size), 0, NULL, true};

	if (!(record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		map.dso = dsos_get(&session->dsos,
				   &(struct dso_key){DSO_KERNEL_SYMBOL, 'k', record->name, .size = record->size});
	map_groups_insert(&session->kernel_symbols, &map);
	session->kernel_version = ++session->last_version;
}

static void place_sections(struct session *session, const struct private_record *record)
{
	struct cursor list = cursor_over(record->payload, record->size);
	u64 start = cursor_u64(&list);
	const struct map *map = map_groups_find(session->modules, start);

	for (bool placed = !map || map->dso->sections.count; !placed && map->dso->base == start && list.left;) {
		u64 address = cursor_u64(&list);
		const char *name = arena_strdup(&map->dso->arena, cursor_string(&list));

		vec_push(&map->dso->sections, {name, address - start});
	}
}

static void number_object(struct session *session, const struct private_object *object)
{
	__auto_type entry = table_find(&session->threads.by_pid, object->pid);
	struct thread any = {.process = entry ? entry->process : &(struct process){0}};
	const struct map *map = session_map(session, &any, object->cpumode, object->address);
	struct embedded *embedded = dsos_embedded(&session->dsos, object->number);

	/* One that has been hit may be in another thread's hands. */
	if (map && !map->dso->embedded && !map->dso->hit && !embedded->dso) {
		embedded->dso = map->dso;
		map->dso->embedded = embedded;
	}
}

static bool read_names(struct session *session, const struct private_record *record, u64 file_offset)
{
	/* They may be compressed twice over, so the limit goes by the file's own bytes. */
	session->names_offset = MAX(session->names_offset, file_offset);
	if (session->names_size > most_expanded(session->names_offset))
		return false;

	AUTO_BUFFER names = {0};
	bool whole = decompress_file(&names, record->payload, record->size, MIB);

	session->names_size += names.size;
	for (struct cursor in = cursor_over(names.at, names.size); whole && in.left;) {
		struct embedded *embedded = dsos_embedded(&session->dsos, (u32)cursor_varint(&in));

		whole = embedded_read_names(embedded, &in) && embedded_read_placements(embedded, &in);
	}
	return whole;
}

static bool apply_private(struct session *session, const struct record_header *header, u64 file_offset)
{
	const struct private_record *record = private_record_from(header);
	const struct private_object *object = private_payload(header, PRIVATE_OBJECT);
	const loose_u32 *detailed = private_payload(header, PRIVATE_DETAILS);
	const struct private_file_hash *file = private_payload(header, PRIVATE_FILE_HASH);
	const struct private_kernel_build_id *kernel = private_payload(header, PRIVATE_KERNEL_BUILD_ID);
	const struct named_number *number = private_payload(header, PRIVATE_NUMBER_NAME);

	if (number)
		table_get(&session->number_names, *number)->name = arena_printable(
			&session->arena, arena_copy(&session->arena, number + 1, record->size - sizeof(*number)));
	if (file)
		table_get(&session->file_hashes, {file->inode, file->generation, file->major, file->minor})->hash =
			build_id_from(file->hash, MIN(file->hash_size, sizeof(file->hash)));
	if (private_payload(header, PRIVATE_MODULE_SECTIONS))
		place_sections(session, record);
	if (object)
		number_object(session, object);
	if (detailed)
		buffer_add(&dsos_embedded(&session->dsos, *detailed)->packed_details, detailed + 1,
			   record->size - sizeof(*detailed));
	if (kernel)
		table_get(&session->kernel_build_ids, kernel->start)->id =
			build_id_from(kernel->id.bytes, kernel->id.size);
	return !private_payload(header, PRIVATE_NAMES) || read_names(session, record, file_offset);
}

bool session_apply(struct session *session, const struct record *record)
{
	const struct record_header *header = record->header;
	struct mapping mapping;

	session->time = MAX(session->time, record->time);
	switch (header->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		mapping = mapping_from_record(header);
		if (record_cpumode(header) == PERF_RECORD_MISC_KERNEL)
			map_kernel(session, &mapping, record->time);
		else if (record_cpumode(header) != PERF_RECORD_MISC_GUEST_KERNEL)
			map_user(session, &mapping, record->time);
		break;
	case PERF_RECORD_COMM:
		threads_apply_comm(&session->threads, (const void *)header);
		break;
	case PERF_RECORD_FORK:
		threads_apply_fork(&session->threads, (const void *)header);
		break;
	case PERF_RECORD_EXIT:
		threads_apply_exit(&session->threads, (const void *)header);
		break;
	case PERF_RECORD_KSYMBOL:
		apply_kernel_symbol(session, (const void *)header);
		break;
	case RECORD_EVENT_UPDATE:
		return apply_private(session, header, record->file_offset);
	default:
		break;
	}
	return true;
}

const struct map *session_kernel_map(const struct session *session, u64 address)
{
	const struct map *map = map_groups_find(session->kernel_symbols, address);

	map = map ? map : map_groups_find(session->modules, address);
	if (!map && session->kernel.dso && address >= session->kernel.start && address < session->kernel.end)
		return &session->kernel;
	return map;
}
