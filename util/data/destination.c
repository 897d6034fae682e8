#include "data/destination.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <signal.h>
#include <stdio.h>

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
	destination->fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
	if (destination->fd < 0 || lseek(destination->fd, 0, SEEK_SET) < 0)
		return error_errno("cannot write a recording to %s", path);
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

	AUTO_FREE char *folder = string_format("%.*s.", (int)(path_basename(path) - path), path);
	char *temporary = string_format("%sperf-XXXXXX", folder);

	/* A file with no name cannot be left behind, however we die; but not every file system has those. */
	destination->fd =
		*path_basename(path) ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : (errno = EISDIR, -1);
	destination->nameless = destination->fd >= 0;
	if (destination->fd < 0 && errno == EOPNOTSUPP)
		destination->fd = mkostemp(temporary, O_CLOEXEC);
	if (destination->fd < 0) {
		error("cannot create '%s': %s; choose another place with -o", path, strerror(errno));
		free(temporary);
		return -1;
	}
	destination->temporary = temporary;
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

	/* An empty file is not worth the older recording. */
	if (lstat(path, &status) || (S_ISREG(status.st_mode) && !status.st_size))
		return 0;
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

int destination_publish(struct destination *destination)
{
	char *temporary = destination->temporary;
	int status = 0;

	if (!temporary)
		return 0;
	if (destination->nameless && give_name(destination))
		status =
			error("cannot create %s: %s; choose another place with -o", destination->path, strerror(errno));
	else if (keep_as_old(destination->path) || rename(temporary, destination->path))
		status = error("cannot replace %s: %s; the recording is being written to %s", destination->path,
			       strerror(errno), temporary);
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
	free(destination->temporary);
	cleanup_close(&destination->fd);
	*destination = (struct destination){.fd = -1, .path = destination->path};
}
