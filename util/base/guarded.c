#include "base/guarded.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

enum { PLANTED_LINK = ENOLINK, MOST_LINKS = 40 };
enum missing { MISSING_FAILS, MISSING_IS_FOLDER, MISSING_IS_FILE };

static u32 file_system_of(int fd)
{
	struct statfs status;

	return fstatfs(fd, &status) ? 0 : (u32)status.f_type;
}

/* What was checked is what is opened, whatever has become of its name. Without /proc there is only the name. */
static int reopen(int checked, const char *path, int flags)
{
	char name[32];

	snprintf(name, sizeof(name), "/proc/self/fd/%d", checked);

	int fd = open(name, flags | O_CLOEXEC | O_NOCTTY);

	return fd < 0 && errno == ENOENT && access("/proc/self", F_OK) ? open(path, flags | O_CLOEXEC | O_NOCTTY) : fd;
}

int open_stored(const char *path)
{
	static const u32 kernels_own[] = {PROC_SUPER_MAGIC, SYSFS_MAGIC,	DEBUGFS_MAGIC,	     TRACEFS_MAGIC,
					  SECURITYFS_MAGIC, CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, EFIVARFS_MAGIC};
	AUTO_CLOSE int found = open(path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (found < 0 || fstat(found, &status))
		return -1;

	u32 file_system = file_system_of(found);
	bool stored = S_ISREG(status.st_mode);

	for (size_t i = 0; i < ARRAY_SIZE(kernels_own); i++)
		stored &= file_system != kernels_own[i];
	errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
	return stored ? reopen(found, path, O_RDONLY | O_NONBLOCK) : -1;
}

/* In a user namespace, the machine's root has some other number. */
static bool is_trusted(uid_t owner)
{
	struct stat top;

	return !owner || owner == geteuid() || (stat("/", &top) == 0 && owner == top.st_uid);
}

static int walk(int start, const char *path, enum missing missing, int *links_left);

static int follow(int folder, int link, uid_t owner, enum missing missing, int *links_left)
{
	AUTO_FREE char *target = memory_zeroed(PATH_MAX + 1, 1);
	struct stat status;

	errno = ELOOP;
	if (--*links_left < 0 || readlinkat(link, "", target, PATH_MAX) < 0)
		return -1;
	if (is_trusted(owner))
		return walk(folder, target, missing == MISSING_IS_FILE ? missing : MISSING_FAILS, links_left);

	AUTO_CLOSE int fd = walk(folder, target, MISSING_FAILS, links_left);

	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == owner)
		return take_fd(&fd);
	errno = PLANTED_LINK;
	return -1;
}

static int step(int folder, const char *name, enum missing missing, int *links_left)
{
	AUTO_CLOSE int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 && errno == ENOENT && missing) {
		int made = missing == MISSING_IS_FOLDER ?
				   mkdirat(folder, name, 0700) :
				   openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

		if (made < 0 ? errno != EEXIST : missing == MISSING_IS_FILE)
			return made;
		return step(folder, name, MISSING_FAILS, links_left);
	}
	if (fd < 0 || fstat(fd, &status))
		return -1;
	if (!S_ISLNK(status.st_mode))
		return take_fd(&fd);
	/* The links in /proc are the kernel's, and their text is no path. */
	return file_system_of(fd) == PROC_SUPER_MAGIC ? openat(folder, name, O_PATH | O_CLOEXEC) :
							follow(folder, fd, status.st_uid, missing, links_left);
}

/* A name at a time, so that no link can be put in after the check. */
static int walk(int start, const char *path, enum missing missing, int *links_left)
{
	AUTO_FREE char *names = string_copy(path);
	int fd = openat(start, *path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);

	for (char *rest = names, *name; fd >= 0 && (name = strsep(&rest, "/"));) {
		AUTO_CLOSE int folder = fd;

		fd = step(folder, *name ? name : ".", rest && missing == MISSING_IS_FILE ? MISSING_FAILS : missing,
			  links_left);
	}
	return fd;
}

int open_for_writing(const char *path, int flags)
{
	AUTO_CLOSE int found =
		walk(AT_FDCWD, path, flags & O_CREAT ? MISSING_IS_FILE : MISSING_FAILS, &(int){MOST_LINKS});

	return found < 0 ? -1 : reopen(found, path, O_WRONLY | (flags & ~O_CREAT));
}

static int walk_to_folder(const char *path, enum missing missing)
{
	AUTO_FREE char *inside = string_format("%s/", path);

	return walk(AT_FDCWD, inside, missing, &(int){MOST_LINKS});
}

int open_folder(const char *path)
{
	return walk_to_folder(path, MISSING_FAILS);
}

int make_folder(const char *path)
{
	return walk_to_folder(path, MISSING_IS_FOLDER);
}

const char *open_failure(int cause)
{
	return cause == PLANTED_LINK ? "another user's link leads from there to something that is not theirs" :
				       strerror(cause);
}
