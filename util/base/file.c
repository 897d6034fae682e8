#include "base/file.h"

#include "base/text.h"

#include <dirent.h>
#include <limits.h>

int open_regular(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (written < 0)
			return -1;
		done += (size_t)written;
	}
	return 0;
}

bool read_exactly(int fd, void *bytes, size_t size, u64 offset)
{
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

int buffer_add_rest(struct buffer *buffer, int fd)
{
	struct stat status;
	ssize_t got;

	if (fd < 0 || fstat(fd, &status))
		return -1;
	buffer_room(buffer, (size_t)status.st_size + 4 * KIB);
	do {
		char *room = buffer_room(buffer, 4 * KIB);

		got = TEMP_FAILURE_RETRY(read(fd, room, buffer->capacity - buffer->size));
		buffer->size += (size_t)MAX(got, 0);
	} while (got > 0);
	buffer_string(buffer);
	return (int)got;
}

int buffer_add_file(struct buffer *buffer, const char *path)
{
	AUTO_CLOSE int fd = open_regular(path);

	return buffer_add_rest(buffer, fd);
}

char *read_line(const char *path_format, ...)
{
	AUTO_FREE char *path = FORMATTED(path_format);
	AUTO_BUFFER text = {0};

	if (buffer_add_file(&text, path))
		return NULL;
	*strchrnul(text.at, '\n') = '\0';
	return string_copy(text.at);
}

s64 read_number(const char *path, s64 fallback)
{
	AUTO_FREE char *line = read_line("%s", path);

	return line ? strtoll(line, NULL, 0) : fallback;
}

static int compare_ints(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

void list_numbered(const char *folder, const char *prefix, int_vec *numbers)
{
	DIR *entries = opendir(folder);
	u64 number;

	if (!entries)
		return;
	for (struct dirent *entry; (entry = readdir(entries));)
		if (starts_with(entry->d_name, prefix) && parse_u64(entry->d_name + strlen(prefix), 10, &number) &&
		    number <= INT_MAX)
			vec_push(numbers, (int)number);
	closedir(entries);
	vec_sort(numbers, compare_ints);
}

const char *path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *path_folder(const char *path)
{
	return string_format("%.*s.", (int)(path_basename(path) - path), path);
}

char *path_simplify(char *path)
{
	char *start = path + (*path == '/'), *out = start, *floor = start;

	for (const char *in = start; *in; in += strspn(in, "/")) {
		size_t length = strcspn(in, "/");
		bool up = length == 2 && starts_with(in, "..");

		if (up && out > floor) {
			out = memrchr(floor, '/', (size_t)(out - floor)) ?: floor;
		} else if (length && !(length == 1 && *in == '.') && !(up && start > path)) {
			if (out > start)
				*out++ = '/';
			out = (char *)memmove(out, in, length) + length;
			floor = up ? out : floor;
		}
		in += length;
	}
	*out = '\0';
	return path;
}

bool path_climbs(const char *path)
{
	return string_equal(path, "..") || starts_with(path, "../") || ends_with(path, "/..") || strstr(path, "/../");
}

bool path_ends_with(const char *path, const char *tail)
{
	return ends_with(path, tail) && (strlen(path) == strlen(tail) || path[strlen(path) - strlen(tail) - 1] == '/');
}
