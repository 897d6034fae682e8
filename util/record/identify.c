#include "record/identify.h"

#include "base/clock.h"
#include "base/guarded.h"
#include "base/workers.h"
#include "data/private.h"
#include "symbol/locate.h"
#include "symbol/running-kernel.h"

#include <sys/mman.h>

#define LARGEST_VDSO MIB

struct sighting {
	struct mapping mapping;
	u64 time;	  /* 0 for a mapping that is older than the recording */
	const char *path; /* without " (deleted)" */
};

void identifier_init(struct identifier *identifier, const struct recording *recording, struct keeper *keeper,
		     clockid_t clock)
{
	*identifier = (struct identifier){recording, keeper, clock, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void identifier_release(struct identifier *identifier)
{
	table_release(&identifier->files);
}

/* From the surest way to the file to the one that outlasts the process. NULL after the last. */
static char *route_to_file(const struct sighting *sighting, int attempt)
{
	const struct mapping *mapping = &sighting->mapping;

	switch (attempt) {
	case 0:
		return string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->tid, mapping->start,
				     mapping->start + mapping->size);
	case 1:
		return string_format("/proc/%d/root%s", mapping->tid, sighting->path);
	case 2:
		return string_format("/proc/%d/exe", mapping->tid);
	case 3:
		return string_copy(sighting->path);
	default:
		return NULL;
	}
}

/* The same inode holds other bytes after `cp new app`, so it must not have changed since it was mapped. */
static bool unchanged_since(const struct identifier *identifier, const struct sighting *sighting,
			    const struct stat *status)
{
	u64 now = clock_ns(CLOCK_REALTIME), mapped = now - (clock_ns(identifier->clock) - sighting->time);
	/* Removing a file also counts as a change of status, but no longer leaves a way to fake the other time. */
	u64 changed = timespec_ns(status->st_nlink ? status->st_ctim : status->st_mtim);

	return !sighting->time || changed <= mapped || changed > now;
}

static const struct known_file *examine(struct identifier *identifier, int fd, const struct stat *status, bool may_hash)
{
	struct known_file *known = table_get(&identifier->files, {status->st_dev, status->st_ino, (u64)status->st_size,
								  timespec_ns(status->st_ctim)});
	AUTO_ELF_FILE *file = known->examined ? NULL : elf_file_from_fd(fd, "");

	if (file && !file->build_id.size && !may_hash)
		return known;
	if (file) {
		known->hashed = !file->build_id.size;
		known->id = known->hashed ? elf_file_hash(file) : file->build_id;
	}
	known->examined = true;
	return known;
}

/* NULL when the file that was mapped is out of reach. An empty id is a file that is not ELF. */
static const struct known_file *get_hold(struct identifier *identifier, const struct sighting *sighting)
{
	const struct identity *identity = &sighting->mapping.identity;
	struct stat status;

	for (int attempt = 0;; attempt++) {
		AUTO_FREE char *route = route_to_file(sighting, attempt);
		AUTO_CLOSE int fd = route ? open_stored(route) : -1;

		if (!route)
			return NULL;
		if (fd < 0 || fstat(fd, &status))
			continue;
		if (!identity->build_id.size &&
		    !(is_mapped_inode(fd, identity) && unchanged_since(identifier, sighting, &status)))
			continue;

		const struct known_file *known = examine(identifier, fd, &status, !identity->build_id.size);

		if (identity->build_id.size && !build_id_matches(&known->id, &identity->build_id))
			continue;
		if (known->id.size)
			keeper_hold(identifier->keeper,
				    &(struct kept_file){sighting->path, known->id, known->hashed, take_fd(&fd), status,
							sighting->time || identifier->copies_existing});
		return known;
	}
}

static struct elf_file *read_vdso(const struct mapping *mapping)
{
	AUTO_FREE char *path = string_format("/proc/%d/mem", mapping->tid);
	AUTO_CLOSE int fd = open_regular(path);
	void *bytes = memory_new(MIN(mapping->size, LARGEST_VDSO));

	if (mapping->size <= LARGEST_VDSO && read_exactly(fd, bytes, mapping->size, mapping->start))
		return elf_file_from_memory(bytes, mapping->size, mapping->path);
	free(bytes);
	return NULL;
}

static struct build_id identify_vdso(struct identifier *identifier, const struct mapping *mapping)
{
	bool is_32_bit = mapping->start < BIT(32);
	struct build_id *id = &identifier->vdsos[is_32_bit];
	AUTO_ELF_FILE *vdso = id->size ? NULL : is_32_bit ? read_vdso(mapping) : running_vdso();
	AUTO_CLOSE int fd = vdso ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	struct stat status;

	if (fd >= 0 && write_all(fd, vdso->bytes, vdso->size) == 0 && fstat(fd, &status) == 0) {
		*id = vdso->build_id;
		keeper_hold(identifier->keeper,
			    &(struct kept_file){mapping->path, *id, false, take_fd(&fd), status, false});
	}
	return *id;
}

static void add_hash_record(const struct identifier *identifier, const struct sighting *sighting,
			    const struct known_file *known, struct buffer *out)
{
	const struct identity *identity = &sighting->mapping.identity;
	struct private_file_hash record = {identity->major, identity->minor, identity->inode, identity->generation};

	if (known) {
		record.hash_size = sizeof(record.hash);
		memcpy(record.hash, known->id.bytes, sizeof(record.hash));
	}
	private_record_build(out, identifier->recording, PRIVATE_FILE_HASH, sighting->time, &record, sizeof(record));
}

/* Returns the build-id that the record should get, if any. */
static struct build_id identify_mapping(struct identifier *identifier, const struct record *record, struct buffer *out)
{
	struct sighting sighting = {mapping_from_record(record->header), record->time};
	const struct mapping *mapping = &sighting.mapping;
	enum dso_kind kind = mapping_kind(mapping->path);
	AUTO_FREE char *path = mapping_undeleted_path(mapping);
	const struct build_id *given = &mapping->identity.build_id, none = {0};

	HOLD(&identifier->lock);

	sighting.path = path;
	if (kind == DSO_VDSO)
		return identify_vdso(identifier, mapping);
	if (kind != DSO_FILE || !mapping->executable || (given->size && keeper_has(identifier->keeper, path, given)))
		return none;

	const struct known_file *known = get_hold(identifier, &sighting);

	if (!given->size && (!known || known->hashed))
		add_hash_record(identifier, &sighting, known, out);
	return known && !known->hashed ? known->id : none;
}

void identify_record(void *context, const struct record_header *header, struct buffer *out)
{
	struct identifier *identifier = context;
	struct build_id id = {0};
	struct record record;

	if (!record_identify(identifier->recording, (struct record_header *)header, &record))
		return;
	/* As a LOST record it would be counted as samples. */
	if (header->type == PERF_RECORD_LOST) {
		struct private_tracking_lost lost = {((const struct lost_record *)header)->lost};

		private_record_build(out, identifier->recording, PRIVATE_TRACKING_LOST, record.time, &lost,
				     sizeof(lost));
		return;
	}
	if (identifier->jit)
		jit_watch_see(identifier->jit, &record);
	if (header->type == PERF_RECORD_MMAP2 && record_cpumode(header) == PERF_RECORD_MISC_USER && identifier->keeper)
		id = identify_mapping(identifier, &record, out);
	buffer_add(out, header, header->size);
	if (id.size) {
		struct mmap2_record *copy = (void *)(out->at + out->size - header->size);

		copy->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		copy->major = 0;
		copy->build_id_size = id.size;
		memcpy(copy->build_id, id.bytes, sizeof(id.bytes));
	}
}
