#include "symbol/cache.h"

#include "base/guarded.h"
#include "base/text.h"

#include <glob.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

char *cache_root(void)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	return chosen && *chosen ? string_copy(chosen) : home && *home ? string_format("%s/.debug", home) : NULL;
}

char *cache_link_name(const struct cache_key *key)
{
	struct build_id_text id = build_id_text(&key->id);

	return string_format("%s/%.2s/%s", key->hashed ? ".content-id" : ".build-id", id.hex, id.hex + 2);
}

char *cache_entry_name(const struct cache_key *key)
{
	return string_format("%s/%s", key->path + strspn(key->path, "/"), build_id_text(&key->id).hex);
}

static char *link_path(const struct cache_key *key)
{
	AUTO_FREE char *name = cache_link_name(key);

	return string_format("%s/%s", key->root, name);
}

char *cache_item_path(const struct cache_key *key, const char *item)
{
	AUTO_FREE char *link = link_path(key);

	return string_format("%s/%s", link, item);
}

int cache_scratch_file(const char *root)
{
	AUTO_CLOSE int folder = make_folder(root);

	/* A limit on file size then shows as a failed write. */
	signal(SIGXFSZ, SIG_IGN);
	return folder < 0 ? -1 : openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

/* Opens the entry's folder. Unless the id has an entry already, that and the link to it are made. */
static int open_entry(const struct cache_key *key)
{
	AUTO_FREE char *link = link_path(key);
	int existing = open_folder(link);

	if (existing >= 0)
		return existing;

	AUTO_FREE char *relative = cache_entry_name(key);

	if (path_climbs(relative) || starts_with(relative, ".build-id") || starts_with(relative, ".content-id")) {
		errno = EINVAL;
		return -1;
	}

	AUTO_FREE char *entry_path = string_format("%s/%s", key->root, relative);
	AUTO_FREE char *links_path = path_folder(link);
	AUTO_FREE char *target = string_format("../../%s", relative);
	AUTO_CLOSE int entry = make_folder(entry_path);
	AUTO_CLOSE int links = entry < 0 ? -1 : make_folder(links_path);
	const char *name = path_basename(link);

	if (links < 0)
		return -1;
	if (symlinkat(target, links, name) == 0)
		return take_fd(&entry);
	existing = open_folder(link);
	if (existing >= 0)
		return existing;

	/* The link leads nowhere that we would go. It is replaced in one step, so that another run never finds none. */
	AUTO_FREE char *temporary = string_format("%s.%ld", name, syscall(SYS_gettid));

	return symlinkat(target, links, temporary) || renameat(links, temporary, links, name) ? -1 : take_fd(&entry);
}

/* Stores may go on side by side, but not while an entry's folder is being removed. Closing it unlocks. */
static int lock_cache(const char *root, int kind)
{
	int fd = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	flock(fd, kind);
	return fd;
}

int cache_link(const struct cache_key *key, const char *item, int fd)
{
	AUTO_FREE char *temporary = string_format("%s.%ld", item, syscall(SYS_gettid));
	AUTO_FREE char *source = string_format("/proc/self/fd/%d", fd);
	AUTO_CLOSE UNUSED int lock = lock_cache(key->root, LOCK_SH);
	AUTO_CLOSE int entry = open_entry(key);

	if (entry < 0 || linkat(AT_FDCWD, source, entry, temporary, AT_SYMLINK_FOLLOW))
		return -1;

	int status = renameat(entry, temporary, entry, item);

	/* A rename onto another link to the same file leaves both names. */
	unlinkat(entry, temporary, 0);
	return status;
}

int cache_store_bytes(const struct cache_key *key, const char *item, const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = cache_scratch_file(key->root);

	return fd < 0 || write_all(fd, bytes, size) ? -1 : cache_link(key, item, fd);
}

int cache_copy_file(const char *root, int fd)
{
	AUTO_CLOSE int copy = cache_scratch_file(root);
	struct stat status;
	ssize_t copied = 0;

	if (copy >= 0 && ioctl(copy, FICLONE, fd))
		for (off_t offset = 0; (copied = sendfile(copy, fd, &offset, 64 * MIB)) > 0;)
			;
	/* Whether source is newer than its program is judged by this. */
	if (copy >= 0 && fstat(fd, &status) == 0)
		futimens(copy, (struct timespec[]){status.st_atim, status.st_mtim});
	return copied < 0 ? -1 : take_fd(&copy);
}

int cache_store_copy(const struct cache_key *key, const char *item, int fd)
{
	AUTO_CLOSE int copy = cache_copy_file(key->root, fd);

	return copy < 0 ? -1 : cache_link(key, item, copy);
}

static int remove_name(const char *path, int flags)
{
	AUTO_FREE char *above = path_folder(path);
	AUTO_CLOSE int folder = open_folder(above);

	return folder < 0 ? -1 : unlinkat(folder, path_basename(path), flags);
}

int cache_remove(const struct cache_key *key)
{
	static const char *const items[] = {"elf", "debug", "vdso", "kallsyms", "probes", "jit"};
	AUTO_CLOSE UNUSED int lock = lock_cache(key->root, LOCK_EX);
	AUTO_FREE char *link = link_path(key);
	AUTO_CLOSE int entry = open_folder(link);
	AUTO_FREE char *opened = string_format("/proc/self/fd/%d", entry);
	AUTO_FREE char *folder = realpath(opened, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(items); i++)
		unlinkat(entry, items[i], 0);
	if (folder)
		remove_name(folder, AT_REMOVEDIR);
	return remove_name(link, 0);
}

static void visit_link(const char *root, const char *link, bool hashed,
		       void (*visit)(void *context, const struct cache_key *key), void *context)
{
	char target[4 * KIB] = {0};
	char *id = readlink(link, target, sizeof(target) - 1) > 0 && starts_with(target, "../../") ?
			   strrchr(target, '/') :
			   NULL;
	struct cache_key key = {root, target + strlen("../.."), .hashed = hashed};

	if (!id || id <= key.path || !build_id_parse(id + 1, &key.id))
		return;
	*id = '\0';
	key.path += key.path[1] == '[';
	visit(context, &key);
}

void cache_each(const char *root, void (*visit)(void *context, const struct cache_key *key), void *context)
{
	for (int hashed = 0; hashed < 2; hashed++) {
		AUTO_BUFFER pattern = {0};
		glob_t links = {0};

		for (const char *at = root; *at; at++)
			buffer_add_format(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
		buffer_add_format(&pattern, "/%s/*/*", hashed ? ".content-id" : ".build-id");
		glob(buffer_string(&pattern), 0, NULL, &links);
		for (size_t i = 0; i < links.gl_pathc; i++)
			visit_link(root, links.gl_pathv[i], hashed, visit, context);
		globfree(&links);
	}
}
