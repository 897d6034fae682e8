/* The linker sends the product's calls of these functions here; see rules.mk. */
#include "base/file.h"
#include "base/text.h"
#include "symbol/elf-file.h"

#define WRAP(result, name, symbol, ...)                            \
	result real_##name(__VA_ARGS__) __asm__("__real_" symbol); \
	result wrapped_##name(__VA_ARGS__) __asm__("__wrap_" symbol)

WRAP(int, open, "open64", const char *path, int flags, mode_t mode);
WRAP(int, stat, "stat64", const char *path, struct stat *status);
WRAP(struct elf_file *, elf_file_from_fd, "elf_file_from_fd", int fd, const char *path);
WRAP(void, memory_prefer_huge_pages, "memory_prefer_huge_pages", void);

/* Even with --symfs, source is also looked for at the path that the input gives. */
static bool is_outside(const char *path)
{
	AUTO_FREE char *here = path[0] == '/' ? getcwd(NULL, 0) : NULL;
	const char *below = here ? after_prefix(path, here) : NULL;
	bool reopens = starts_with(path, "/proc/self/fd/");
	bool outside = (path[0] == '/' && !reopens && (!below || *below != '/')) || path_climbs(path);

	if (outside)
		errno = ENOENT;
	return outside;
}

int wrapped_open(const char *path, int flags, mode_t mode)
{
	return is_outside(path) ? -1 : real_open(path, flags, mode);
}

int wrapped_stat(const char *path, struct stat *status)
{
	return is_outside(path) ? -1 : real_stat(path, status);
}

/* ASan knows where a block of the heap ends, but not where a mapped file does. */
struct elf_file *wrapped_elf_file_from_fd(int fd, const char *path)
{
	AUTO_ELF_FILE *mapped = real_elf_file_from_fd(fd, path);
	struct elf_file *copy =
		mapped ? elf_file_from_memory(memory_copy(mapped->bytes, mapped->size), mapped->size, path) : NULL;

	if (copy)
		copy->status = mapped->status;
	return copy;
}

/* It is meant to be called once, and takes a fifth of a small run. */
void wrapped_memory_prefer_huge_pages(void)
{
}
