#include "symbol/elf-file.h"

#include "base/compress.h"
#include "base/guarded.h"
#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <xxhash.h>

#define MAX_EXPANDED_SIZE (4096 * MIB)

/* Zeros after each image end a string or a number that is cut off by the end of the file: libdw does not check. */
enum { GUARD_SIZE = 64 };

static size_t page_size;

/* Someone cut a file short under our mapping. Zeros end every table and string, so reading can go on. */
static void replace_lost_page(int number, siginfo_t *info, UNUSED void *context)
{
	static const char message[] = "warning: a program or library was truncated while it was being read; "
				      "some of its names may be missing\n";
	static volatile sig_atomic_t warned;
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;

	if (info->si_code != BUS_ADRERR ||
	    mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (!warned) {
		warned = write(STDERR_FILENO, message, sizeof(message) - 1) != 0;
	}
}

static void set_up(void)
{
	elf_version(EV_CURRENT);
	page_size = (size_t)getpagesize();
	sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO}, NULL);
}

static void read_segments(struct elf_file *file)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			vec_push(&file->segments, {header.p_vaddr, header.p_offset, header.p_filesz, header.p_memsz,
						   header.p_flags & PF_X});
}

static struct elf_file *parse(struct elf_file *file, const char *path)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const void *id;

	pthread_once(&once, set_up);
	file->path = string_copy(path);
	if (file->size > EI_NIDENT && memcmp(file->bytes, ELFMAG, SELFMAG) == 0)
		file->elf = elf_memory((char *)file->bytes, file->size);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header)) {
		elf_file_free(file);
		errno = ENOEXEC;
		return NULL;
	}

	ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);

	if (id_size > 0)
		file->build_id = build_id_from(id, (size_t)id_size);
	read_segments(file);
	return file;
}

static void *map_with_guard(int fd, size_t size)
{
	/* libelf writes into an image when it decompresses a section. */
	const int protection = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_NORESERVE;
	void *room = mmap(NULL, size + GUARD_SIZE, protection, flags | MAP_ANONYMOUS, -1, 0);

	if (room == MAP_FAILED || mmap(room, size, protection, flags | MAP_FIXED, fd, 0) == room)
		return room;
	munmap(room, size + GUARD_SIZE);
	return MAP_FAILED;
}

struct elf_file *elf_file_from_fd(int fd, const char *path)
{
	struct stat status;

	if (fstat(fd, &status))
		return NULL;

	void *bytes = map_with_guard(fd, (size_t)status.st_size);

	if (bytes == MAP_FAILED) {
		errno = status.st_size ? errno : ENOEXEC;
		return NULL;
	}

	struct elf_file *file = NEW(struct elf_file);

	*file = (struct elf_file){.bytes = bytes, .size = (size_t)status.st_size, .mapped = true, .status = status};
	return parse(file, path);
}

static struct elf_file *from_compressed(int fd, const char *path)
{
	struct buffer image = {0};
	struct stat status;
	void *packed =
		fstat(fd, &status) ? MAP_FAILED : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	bool expanded =
		packed != MAP_FAILED && decompress_file(&image, packed, (size_t)status.st_size, MAX_EXPANDED_SIZE);

	if (packed != MAP_FAILED)
		munmap(packed, (size_t)status.st_size);

	struct elf_file *file = elf_file_from_memory(image.at, expanded ? image.size : 0, path);

	if (file)
		file->status = status;
	return file;
}

static struct elf_file *open_path(const char *path, bool may_be_compressed)
{
	AUTO_CLOSE int fd = open_stored(path);
	struct elf_file *file = fd < 0 ? NULL : elf_file_from_fd(fd, path);

	return !file && errno == ENOEXEC && may_be_compressed ? from_compressed(fd, path) : file;
}

struct elf_file *elf_file_open(const char *path)
{
	/* Only what is named like a module, a kernel or a cache entry: any other archive is not worth expanding. */
	return open_path(path, strstr(path, ".ko") || strstr(path, "vmlinux") || ends_with(path, "/elf"));
}

struct elf_file *elf_file_open_any(const char *path)
{
	return open_path(path, true);
}

struct elf_file *elf_file_from_memory(void *bytes, size_t size, const char *name)
{
	struct elf_file *file = NEW(struct elf_file);

	*file = (struct elf_file){.bytes = memory_resize(bytes, size + GUARD_SIZE, 1), .size = size};
	memset(file->bytes + size, 0, GUARD_SIZE);
	return parse(file, name);
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	if (file->mapped)
		munmap(file->bytes, file->size + GUARD_SIZE);
	else
		free(file->bytes);
	vec_release(&file->segments);
	free(file->path);
	free(file);
}

struct build_id elf_file_hash(const struct elf_file *file)
{
	XXH128_canonical_t hash;

	XXH128_canonicalFromHash(&hash, XXH3_128bits(file->bytes, file->size));
	return build_id_from(hash.digest, sizeof(hash.digest));
}

bool elf_file_next_section(const struct elf_file *file, struct section *section)
{
	size_t names;

	section->scn = elf_nextscn(file->elf, section->scn);
	if (!section->scn || !gelf_getshdr(section->scn, &section->header))
		return false;
	section->name =
		elf_getshdrstrndx(file->elf, &names) ? NULL : elf_strptr(file->elf, names, section->header.sh_name);
	if (!section->name)
		section->name = "";
	return true;
}

bool elf_file_section_named(const struct elf_file *file, const char *name, struct section *section)
{
	for (*section = (struct section){0}; elf_file_next_section(file, section);)
		if (section->header.sh_type != SHT_NOBITS && string_equal(section->name, name))
			return true;
	return false;
}

bool elf_file_section_of_type(const struct elf_file *file, u32 type, struct section *section)
{
	for (*section = (struct section){0}; elf_file_next_section(file, section);)
		if (section->header.sh_type == type)
			return true;
	return false;
}

bool elf_file_has_code(const struct elf_file *file)
{
	elf_file_each_section (section, file)
		if (section.header.sh_flags & SHF_EXECINSTR && section.header.sh_type == SHT_NOBITS &&
		    section.header.sh_size)
			return false;
	return true;
}

/* lld and mold let segments share a page of the file, but never a byte. */
bool elf_file_address_of(const struct elf_file *file, u64 offset, u64 *address)
{
	vec_each (segment, &file->segments) {
		if (offset - segment->offset < segment->file_size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

const u8 *elf_file_bytes_at(const struct elf_file *file, u64 address, u64 size)
{
	vec_each (segment, &file->segments) {
		u64 within = address - segment->address, offset = range_end(segment->offset, within);

		if (within < segment->file_size && size <= segment->file_size - within &&
		    range_end(offset, size) <= file->size)
			return file->bytes + offset;
	}
	return NULL;
}
