#include "symbol/cache.h"

#include "base/file.h"

#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

char *cache_root(void)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	return chosen && *chosen ? string_copy(chosen) : home && *home ? string_format("%s/.debug", home) : NULL;
}

static char *link_path(const struct cache_key *key)
{
	struct build_id_text id = build_id_text(&key->id);

	return string_format("%s/%s/%.2s/%s", key->root, key->hashed ? ".content-id" : ".build-id", id.hex, id.hex + 2);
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
	AUTO_FREE char *relative =
		string_format("%s/%s", key->path + strspn(key->path, "/"), build_id_text(&key->id).hex);
	AUTO_FREE char *folder = string_format("%s/%s/", key->root, relative);
	AUTO_FREE char *target = string_format("../../%s", relative);
	struct stat status;

	if (stat(link, &status) == 0 && S_ISDIR(status.st_mode))
		return 0;
	if (path_climbs(relative)) {
		errno = EINVAL;
		return -1;
	}
	if (make_parent_folders(folder) || make_parent_folders(link))
		return -1;
	if (stat(link, &status) || !S_ISDIR(status.st_mode))
		unlink(link);
	return symlink(target, link) && errno != EEXIST ? -1 : 0;
}

int cache_link(const struct cache_key *key, const char *item, int fd)
{
	AUTO_FREE char *path = cache_item_path(key, item);
	AUTO_FREE char *temporary = string_format("%s.%ld", path, syscall(SYS_gettid));
	AUTO_FREE char *source = string_format("/proc/self/fd/%d", fd);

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
	ssize_t copied = 0;

	if (copy >= 0 && ioctl(copy, FICLONE, fd))
		for (off_t offset = 0; (copied = sendfile(copy, fd, &offset, 64 * MIB)) > 0;)
			;
	return copied < 0 ? -1 : take_fd(&copy);
}
