#include "session/session.h"

#include "base/text.h"
#include "data/private.h"
#include "symbol/running-kernel.h"

#include <sys/mman.h>

#define KERNEL_NAME "[kernel.kallsyms]"
#define DELETED_SUFFIX " (deleted)"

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

struct mapping mapping_from_record(const struct record_header *header)
{
	const struct mmap_record *old = (const void *)header;
	const struct mmap2_record *record = (const void *)header;
	struct mapping mapping = {old->pid, old->tid, old->start, old->size, old->offset, old->path};

	mapping.executable = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (header->type == PERF_RECORD_MMAP)
		return mapping;
	mapping.path = record->path;
	/* Some kernels leak the flag into other recorders' records, whose first byte is then a device number. */
	if (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID && record->build_id_size <= BUILD_ID_MAX_SIZE)
		mapping.identity.build_id = build_id_from(record->build_id, record->build_id_size);
	else
		mapping.identity = (struct identity){record->inode, record->generation, record->major, record->minor};
	return mapping;
}

enum dso_kind mapping_kind(const char *path)
{
	static const char *const anonymous[] = {"//", "/dev/zero", "/anon_hugepage", "/SYSV"};

	if (string_equal(path, "[vdso]"))
		return DSO_VDSO;
	for (size_t i = 0; i < ARRAY_SIZE(anonymous); i++)
		if (starts_with(path, anonymous[i]))
			return DSO_ANONYMOUS;
	return path[0] == '/' ? DSO_FILE : DSO_ANONYMOUS;
}

char *mapping_undeleted_path(const struct mapping *mapping)
{
	char *path = string_copy(mapping->path);

	if (ends_with(path, DELETED_SUFFIX))
		path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
	return path;
}

static void map_kernel(struct session *session, const struct mapping *mapping)
{
	const char *symbol = after_prefix(mapping->path, KERNEL_NAME);
	struct dso_key key = {DSO_MODULE, 'k', mapping->path, {.build_id = mapping->identity.build_id}, mapping->start};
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

static void map_user(struct session *session, const struct mapping *mapping, u64 time)
{
	struct process *process = threads_get(&session->threads, mapping->pid, mapping->tid)->process;
	struct dso_key key = {mapping_kind(mapping->path), '.', mapping->path, mapping->identity, .time = time};
	struct map map = {mapping->start, range_end(mapping->start, mapping->size), mapping->offset, NULL,
			  mapping->executable};
	const struct identity *inode = &mapping->identity;
	__auto_type known =
		table_find(&session->file_hashes, {inode->inode, inode->generation, inode->major, inode->minor});
	AUTO_FREE char *path = NULL;

	if (key.kind == DSO_ANONYMOUS) {
		key.identity = (struct identity){0};
		map.offset = map.start;
		if (map.executable &&
		    (key.path[0] != '[' || starts_with(key.path, "[anon") || string_equal(key.path, "[heap]")))
			key.path = path = string_format("/tmp/perf-%d.map", mapping->pid);
	} else if (key.kind == DSO_VDSO) {
		/* Each word size has its own vdso, and only a 32-bit process has it this low. */
		key.size = map.end <= BIT(32);
		map.offset = 0;
	} else if (known && inode->inode) {
		key.identity = (struct identity){.hash = known->hash, .escaped = !known->hash.size};
	}
	if (key.kind == DSO_FILE && (key.identity.build_id.size || key.identity.hash.size))
		key.path = path = mapping_undeleted_path(mapping);
	map.dso = dsos_get(&session->dsos, &key);
	map_groups_insert(&process->maps, &map);
	process->maps_version = ++session->last_version;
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

static void apply_private(struct session *session, const struct record_header *header)
{
	const struct private_file_hash *file = private_payload(header, PRIVATE_FILE_HASH);
	const struct private_kernel_build_id *kernel = private_payload(header, PRIVATE_KERNEL_BUILD_ID);

	if (file)
		table_get(&session->file_hashes, {file->inode, file->generation, file->major, file->minor})->hash =
			build_id_from(file->hash, MIN(file->hash_size, sizeof(file->hash)));
	if (private_payload(header, PRIVATE_MODULE_SECTIONS))
		place_sections(session, private_record_from(header));
	if (kernel)
		table_get(&session->kernel_build_ids, kernel->start)->id =
			build_id_from(kernel->id.bytes, kernel->id.size);
}

void session_apply(struct session *session, const struct record *record)
{
	const struct record_header *header = record->header;
	struct mapping mapping;

	switch (header->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		mapping = mapping_from_record(header);
		if (record_cpumode(header) == PERF_RECORD_MISC_KERNEL)
			map_kernel(session, &mapping);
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
		apply_private(session, header);
		break;
	default:
		break;
	}
}

const struct map *session_kernel_map(const struct session *session, u64 address)
{
	const struct map *map = map_groups_find(session->kernel_symbols, address);

	map = map ? map : map_groups_find(session->modules, address);
	if (!map && session->kernel.dso && address >= session->kernel.start && address < session->kernel.end)
		return &session->kernel;
	return map;
}
