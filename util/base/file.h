/* Files and paths. Failures set errno and print nothing: the caller knows what the file was for. */
#pragma once

#include "base/buffer.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Opens for reading, unless it is a device, FIFO or folder, which are never opened. */
int open_regular(const char *path);

int write_all(int fd, const void *bytes, size_t size);
/* False unless all `size` bytes were there. */
bool read_exactly(int fd, void *bytes, size_t size, u64 offset);
/* Appends a regular file, followed by an uncounted NUL. */
int buffer_add_file(struct buffer *buffer, const char *path);
/* The same for one that is open. Fails if `fd` is -1. */
int buffer_add_rest(struct buffer *buffer, int fd);

/* The first line of a small file such as a sysctl, for the caller to free; or NULL. */
char *read_line(const char *path_format, ...) PRINTF(1, 2);
s64 read_number(const char *path, s64 fallback);

/* The numbers in a folder's entries that are `prefix` and a number, ascending. */
void list_numbered(const char *folder, const char *prefix, int_vec *numbers);

const char *path_basename(const char *path);
/* The rest of it, with "." for the basename. The caller frees it. */
char *path_folder(const char *path);
/* Whether `tail` is its last whole parts. */
bool path_ends_with(const char *path, const char *tail);
/* Drops "." and what ".." undoes, in place and without looking at the disk. Returns `path`. */
char *path_simplify(char *path);
/* Whether a ".." could lead out of the folder that the path is put under. */
bool path_climbs(const char *path);
