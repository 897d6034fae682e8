/* An ELF file in memory. One thread at a time may use its libelf handle. */
#pragma once

#include "base/vec.h"
#include "data/build-id.h"

#include <gelf.h>
#include <sys/stat.h>

struct segment {
	u64 address, offset, file_size, memory_size;
	bool executable;
};

enum { MAX_STUB_SECTIONS = 4 };

struct elf_file {
	Elf *elf;
	char *path;
	u8 *bytes;
	size_t size;
	bool mapped;
	struct stat status; /* zero for an image that came from memory */
	GElf_Ehdr header;
	struct build_id build_id;
	u64 stubs_start[MAX_STUB_SECTIONS], stubs_size[MAX_STUB_SECTIONS]; /* see plt_contains() */
	bool knows_stubs;
	VEC(struct segment) segments; /* the loadable ones */
};

/* These return NULL, with errno set, for anything that is not ELF. The descriptor stays the caller's. */
struct elf_file *elf_file_from_fd(int fd, const char *path);
/* Also takes a file that is compressed with gzip, xz or zstd, as modules are. */
struct elf_file *elf_file_open(const char *path);
/* The same, whatever the file is called. */
struct elf_file *elf_file_open_any(const char *path);
/* Takes over `bytes`, which came from malloc. */
struct elf_file *elf_file_from_memory(void *bytes, size_t size, const char *name);
void elf_file_free(struct elf_file *file);

static inline void cleanup_elf_file(struct elf_file **file)
{
	elf_file_free(*file);
}

#define AUTO_ELF_FILE AUTO(cleanup_elf_file) struct elf_file

static inline struct elf_file *take_elf_file(struct elf_file **file)
{
	struct elf_file *taken = *file;

	*file = NULL;
	return taken;
}

static inline bool elf_file_is_foreign(const struct elf_file *file)
{
	return (file->header.e_ident[EI_DATA] == ELFDATA2MSB) != (BYTE_ORDER == BIG_ENDIAN);
}

/* False for a debug file, which has the same build-id but neither the code nor its place in the file. */
bool elf_file_has_code(const struct elf_file *file);

/* Stands in for the build-id of a file that has none. */
struct build_id elf_file_hash(const struct elf_file *file);

struct section {
	Elf_Scn *scn;
	GElf_Shdr header;
	const char *name;
};

/* Steps through the sections, starting from a zeroed `section`. */
bool elf_file_next_section(const struct elf_file *file, struct section *section);
/* These find only sections that have contents in this file. */
bool elf_file_section_named(const struct elf_file *file, const char *name, struct section *section);
bool elf_file_section_of_type(const struct elf_file *file, u32 type, struct section *section);

#define elf_file_each_section(name, file) for (struct section name = {0}; elf_file_next_section(file, &(name));)

/* The link-time address of a byte of the file. */
bool elf_file_address_of(const struct elf_file *file, u64 offset, u64 *address);
/* The file's `size` bytes at a link-time address, or NULL. */
const u8 *elf_file_bytes_at(const struct elf_file *file, u64 address, u64 size);
