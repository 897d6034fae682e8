#include "data/input.h"

#include "base/error.h"
#include "base/guarded.h"
#include "base/text.h"
#include "data/format.h"

#include <pwd.h>

bool path_is_recording(const char *path)
{
	AUTO_CLOSE int fd = open_stored(path);
	u64 magic;

	return fd >= 0 && read_exactly(fd, &magic, sizeof(magic), 0) &&
	       (magic == FILE_MAGIC || magic == __builtin_bswap64(FILE_MAGIC));
}

static int explain_unreadable(const char *path, uid_t owner)
{
	const struct passwd *user = getpwuid(owner);
	AUTO_FREE char *whose = user ? string_copy(user->pw_name) : string_format("user %u", owner);

	return error("cannot open %s: it belongs to %s, and you may not read it; run perf with sudo, or take it over "
		     "with 'sudo chown $USER %s'",
		     path, whose, path);
}

static int open_file(const char *path, bool force)
{
	/* A pipe from the user's shell has no name, and under sudo is not root's. */
	AUTO_FREE char *name = realpath(path, NULL);
	struct stat status;

	if (stat(path, &status))
		return errno == ENOENT ? error("cannot open %s: there is no such file; run 'perf record' first, or "
					       "name one with -i",
					       path) :
					 error_errno("cannot open %s", path);
	if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
		return error("%s is a device, not a perf recording; name a file with -i", path);
	if (!force && (name || S_ISREG(status.st_mode)) && status.st_uid && status.st_uid != geteuid())
		return error("%s belongs to another user; use -f to read it anyway", path);

	int fd = S_ISFIFO(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) : open_stored(path);

	if (fd < 0 && errno == EACCES && status.st_uid != geteuid())
		return explain_unreadable(path, status.st_uid);
	if (fd < 0 && errno == EINVAL)
		return error("%s is not a perf recording; make one with 'perf record'", path);
	return fd < 0 ? error_errno("cannot open %s", path) : fd;
}

int input_open(const char *path, bool force, const char **name, char **file)
{
	struct stat status;

	if (!path)
		path = fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) ? "-" : "perf.data";

	bool standard_input = string_equal(path, "-");
	bool folder = !standard_input && stat(path, &status) == 0 && S_ISDIR(status.st_mode);

	*name = standard_input ? "standard input" : path;
	*file = string_format("%s%s", *name, folder ? "/data" : "");
	if (standard_input && isatty(STDIN_FILENO))
		return error("standard input is a terminal; pipe 'perf record -o -' into this command");
	if (folder && (stat(*file, &status) || !S_ISREG(status.st_mode)))
		return error("%s is a folder with no recording in it; name a file with -i", path);
	return standard_input ? dup(STDIN_FILENO) : open_file(*file, force);
}
