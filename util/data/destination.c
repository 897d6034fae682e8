#include "data/destination.h"

#include "base/error.h"
#include "base/guarded.h"
#include "base/text.h"

#include <signal.h>
#include <stdio.h>
#include <sys/file.h>

static int refuse_place(const char *path)
{
	return error("cannot write to %s: %s; choose another place with -o", path, open_failure(errno));
}

int destination_open_plain(const char *path, int flags)
{
	int fd = open_for_writing(path, O_CREAT | flags);

	return fd < 0 ? refuse_place(path) : fd;
}

static bool is_recording_folder(const char *path)
{
	AUTO_FREE char *first = string_format("%s/data", path);
	AUTO_CLOSE int fd = open_regular(first);
	char magic[4];

	return fd >= 0 && read_exactly(fd, magic, sizeof(magic), 0) && memcmp(magic, "PERF", sizeof(magic)) == 0;
}

/* A name such as /dev/null or /dev/stdout must be written through, never renamed. */
static int open_in_place(struct destination *destination, const struct stat *status)
{
	const char *path = destination->path;

	if (S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode))
		return error("%s is a pipe, and only '-o -' writes a stream: use '-o - > %s'", path, path);
	destination->fd = open_for_writing(path, O_TRUNC);
	if (destination->fd < 0 || lseek(destination->fd, 0, SEEK_SET) < 0)
		return refuse_place(path);
	return 0;
}

/* Each writer holds a lock on its file. */
static bool is_being_written(const char *path)
{
	AUTO_CLOSE int fd = open_stored(path);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
}

static int create(struct destination *destination)
{
	AUTO_FREE char *above = path_folder(destination->path);
	const char *name = path_basename(destination->path);
	int folder = *name ? open_folder(above) : (errno = EISDIR, -1);

	if (folder < 0)
		return -1;
	destination->folder = folder;
	destination->place = string_format("/proc/self/fd/%d/%s", folder, name);

	char *temporary = string_format("/proc/self/fd/%d/perf-XXXXXX", folder);

	/* A file with no name cannot be left behind, however we die; but not every file system has those. */
	destination->fd = openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	destination->nameless = destination->fd >= 0;
	if (destination->fd < 0 && errno == EOPNOTSUPP)
		destination->fd = mkostemp(temporary, O_CLOEXEC);
	if (destination->fd < 0) {
		free(temporary);
		return -1;
	}
	destination->temporary = temporary;
	flock(destination->fd, LOCK_EX | LOCK_NB);
	return 0;
}

int destination_open(struct destination *destination, const char *path)
{
	struct stat status, link_status;

	*destination = (struct destination){.fd = -1, .path = path, .stream = string_equal(path, "-")};
	signal(SIGXFSZ, SIG_IGN);
	if (destination->stream) {
		if (isatty(STDOUT_FILENO))
			return error("a recording is not text: pipe '-o -' into another command, or name a file");
		destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
		fcntl(destination->fd, F_SETPIPE_SZ, MIB);
		return destination->fd < 0 ? error_errno("cannot write to standard output") : 0;
	}
	if (stat(path, &status) == 0 && lstat(path, &link_status) == 0) {
		bool descriptor =
			S_ISLNK(link_status.st_mode) && (starts_with(path, "/dev/") || starts_with(path, "/proc/"));

		if (S_ISDIR(status.st_mode) && !is_recording_folder(path))
			return error("%s is a folder; give -o the name of a file", path);
		if (descriptor || (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
			return open_in_place(destination, &status);
	}
	if (is_being_written(path))
		return error("another perf is still writing %s; wait for it, or choose another name with -o", path);
	if (create(destination))
		return error("cannot create '%s': %s; choose another place with -o", path, open_failure(errno));
	return 0;
}

/* Only the files that a recording consists of; anything else keeps the folder in place. */
static void remove_recording_folder(const char *path)
{
	AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	char name[32] = "data";

	for (int i = 0; unlinkat(folder, name, 0) == 0; i++)
		snprintf(name, sizeof(name), "data.%d", i);
	rmdir(path);
}

static int keep_as_old(const char *path)
{
	AUTO_FREE char *old = string_format("%s.old", path);
	struct stat status;

	if (lstat(path, &status))
		return -1;
	/* An empty file is not worth the older recording. */
	if (S_ISREG(status.st_mode) && !status.st_size)
		return unlink(path);
	if (is_recording_folder(old))
		remove_recording_folder(old);
	if (S_ISDIR(status.st_mode))
		unlink(old);
	return rename(path, old);
}

static int give_name(const struct destination *destination)
{
	AUTO_FREE char *source = string_format("/proc/self/fd/%d", destination->fd);
	AUTO_CLOSE int placeholder = mkostemp(destination->temporary, O_CLOEXEC);

	return placeholder < 0 || unlink(destination->temporary) ?
		       -1 :
		       linkat(AT_FDCWD, source, AT_FDCWD, destination->temporary, AT_SYMLINK_FOLLOW);
}

/* Another perf may be taking the same name at this moment. */
static int take_place(const char *temporary, const char *place)
{
	while (renameat2(AT_FDCWD, temporary, AT_FDCWD, place, RENAME_NOREPLACE)) {
		bool unsupported = errno == EINVAL;

		if ((!unsupported && errno != EEXIST) || is_being_written(place) ||
		    (keep_as_old(place) && errno != ENOENT))
			return -1;
		if (unsupported)
			return rename(temporary, place);
	}
	return 0;
}

static int stay_aside(struct destination *destination)
{
	const char *cause = errno == EWOULDBLOCK ? "another perf is still writing it" : strerror(errno);
	const char *path = destination->path;

	destination->path = destination->other_path =
		string_format("%.*s%s", (int)(path_basename(path) - path), path, path_basename(destination->temporary));
	return error("cannot replace %s: %s; the recording is being written to %s", path, cause, destination->path);
}

int destination_publish(struct destination *destination)
{
	char *temporary = destination->temporary;
	int status = 0;

	if (!temporary)
		return 0;
	if (destination->nameless && give_name(destination))
		status =
			error("cannot create %s: %s; choose another place with -o", destination->path, strerror(errno));
	else if (take_place(temporary, destination->place))
		status = stay_aside(destination);
	destination->temporary = NULL;
	free(temporary);
	return status;
}

int destination_complain(const struct destination *destination, int cause)
{
	return error("cannot write to %s: %s; make room, or choose another place with -o",
		     destination->stream ? "standard output" : destination->path, strerror(cause));
}

void destination_close(struct destination *destination)
{
	if (destination->temporary && !destination->nameless)
		unlink(destination->temporary);
	if (destination->place)
		close(destination->folder);
	free(destination->place);
	free(destination->other_path);
	free(destination->temporary);
	cleanup_close(&destination->fd);
	*destination = (struct destination){.fd = -1};
}
