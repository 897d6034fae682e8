#include "symbol/cache.h"

#include "base/file.h"
#include "base/text.h"

#include <glob.h>
#include <linux/fs.h>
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
	AUTO_FREE char *inside = string_format("%s/", root);

	return make_parent_folders(inside) ? -1 : open(root, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

/* Makes the entry's folder and the link to it, unless the id has an entry already. */
static int make_entry(const struct cache_key *key)
{
	AUTO_FREE char *link = link_path(key);
	AUTO_FREE char *relative = cache_entry_name(key);
	AUTO_FREE char *folder = string_format("%s/%s/", key->root, relative);
	AUTO_FREE char *target = string_format("../../%s", relative);
	struct stat status;

	if (stat(link, &status) == 0 && S_ISDIR(status.st_mode))
		return 0;
	if (path_climbs(relative) || starts_with(relative, ".build-id") || starts_with(relative, ".content-id")) {
		errno = EINVAL;
		return -1;
	}
	if (make_parent_folders(folder) || make_parent_folders(link))
		return -1;
	if (symlink(target, link) == 0 || (errno == EEXIST && stat(link, &status) == 0 && S_ISDIR(status.st_mode)))
		return 0;

	/* The link leads nowhere. It is replaced in one step, so that another run never finds none. */
	AUTO_FREE char *temporary = string_format("%s.%ld", link, syscall(SYS_gettid));

	return symlink(target, temporary) ? -1 : rename(temporary, link);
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
	AUTO_FREE char *path = cache_item_path(key, item);
	AUTO_FREE char *temporary = string_format("%s.%ld", path, syscall(SYS_gettid));
	AUTO_FREE char *source = string_format("/proc/self/fd/%d", fd);
	AUTO_CLOSE UNUSED int lock = lock_cache(key->root, LOCK_SH);

	if (make_entry(key) || linkat(AT_FDCWD, source, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW))
		return -1;

	int status = rename(temporary, path);

	/* A rename onto another link to the same file leaves both names. */
	unlink(temporary);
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

int cache_remove(const struct cache_key *key)
{
	static const char *const items[] = {"elf", "debug", "vdso", "kallsyms", "probes", "jit"};
	AUTO_CLOSE UNUSED int lock = lock_cache(key->root, LOCK_EX);
	AUTO_FREE char *link = link_path(key);
	AUTO_FREE char *folder = realpath(link, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		AUTO_FREE char *path = cache_item_path(key, items[i]);

		unlink(path);
	}
	if (folder)
		rmdir(folder);
	return unlink(link);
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
