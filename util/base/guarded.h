/* Opening paths that someone else may have chosen, or laid links along. Failures set errno and print nothing. */
#pragma once

#include "base/file.h"

/*
 * For a path out of a recording or an ELF file. As open_regular(), but never one of the kernel's files in /proc, /sys
 * and the like, which may never end, or may be a device's memory.
 */
int open_stored(const char *path);

/* These follow another user's symbolic link only to what that user owns, and could have written anyway. */
/* `flags` are added to O_WRONLY. With O_CREAT, a new file has the mode that the umask leaves. */
int open_for_writing(const char *path, int flags);
/* An O_PATH descriptor, for the *at() calls. */
int open_folder(const char *path);
/* The same, making the folders that are missing, readable by the owner alone. */
int make_folder(const char *path);

/* strerror(), which also knows of such a link. */
const char *open_failure(int cause);
