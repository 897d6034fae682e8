#include "session/mapping.h"

#include "base/file.h"
#include "base/text.h"

#define DELETED_SUFFIX " (deleted)"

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
	static const char *const anonymous[] = {"//", "/dev/zero", "/anon_hugepage", "/SYSV", "/memfd:doublemapper"};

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

bool mapping_is_generated_code(const struct mapping *mapping)
{
	const char *path = mapping->path;

	return mapping->executable && mapping_kind(path) == DSO_ANONYMOUS &&
	       (path[0] != '[' || starts_with(path, "[anon") || string_equal(path, "[heap]"));
}

bool mapping_is_jitdump(const struct mapping *mapping)
{
	const char *pid = after_prefix(path_basename(mapping->path), "jit-");

	return pid && mapping->path[0] == '/' && string_equal(pid + strspn(pid, "0123456789"), ".dump");
}
