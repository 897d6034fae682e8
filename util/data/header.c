#include "data/header.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "data/features.h"
#include "data/record.h"

enum { HEADER_SIZE_WITHOUT_FEATURES = 72, MAX_EVENTS = 65536, EVENT_TYPE_NAME_SIZE = 64 };

struct source {
	int fd;
	const char *name;
	u64 size;
	struct recording *recording;
};

static bool holds(const struct source *source, struct file_section section)
{
	return section.offset <= source->size && section.size <= source->size - section.offset;
}

/* A cursor over a copy in `storage`; overrun at once if the file does not hold the section. */
static struct cursor read_section(const struct source *source, struct file_section section, struct buffer *storage)
{
	if (!holds(source, section) ||
	    !read_exactly(source->fd, buffer_room(storage, section.size), section.size, section.offset))
		return (struct cursor){.overrun = true};
	return (struct cursor){(const u8 *)storage->at, section.size, source->recording->foreign, false};
}

static struct file_section take_section(struct cursor *cursor)
{
	struct file_section section;

	section.offset = cursor_u64(cursor);
	section.size = cursor_u64(cursor);
	return section;
}

static struct event *add_attr(struct recording *recording, const void *bytes, size_t size)
{
	if (!bytes || size < PERF_ATTR_SIZE_VER0 || size > ATTR_MAX_SIZE || recording->events.count == MAX_EVENTS)
		return NULL;

	AUTO_FREE void *attr = memcpy(memory_zeroed(1, ATTR_MAX_SIZE), bytes, size);

	if (recording->foreign)
		attr_swap(attr, size);
	return recording_add_event(recording, attr, size);
}

struct event *header_read_attr(struct recording *recording, struct cursor *cursor)
{
	struct cursor peek = *cursor;

	cursor_u32(&peek);

	u32 size = cursor_u32(&peek);

	size = size ? size : PERF_ATTR_SIZE_VER0;
	return add_attr(recording, cursor_take(cursor, size), size);
}

void header_name_by_config(struct recording *recording, u64 config, const char *name, size_t room)
{
	char terminated[EVENT_TYPE_NAME_SIZE + 1] = {0};

	memcpy(terminated, name, MIN(room, EVENT_TYPE_NAME_SIZE));
	vec_each (event, &recording->events)
		if ((*event)->attr.type == PERF_TYPE_TRACEPOINT && (*event)->attr.config == config)
			recording_name_event(recording, *event, terminated);
}

static int read_events(const struct source *source, const struct file_header *header)
{
	AUTO_BUFFER entry_bytes = {0};
	AUTO_BUFFER id_bytes = {0};
	struct cursor entries = read_section(source, header->attrs, &entry_bytes);
	u64 attr_size = header->attr_entry_size - sizeof(struct file_section), ids_left = source->size;

	while (entries.left) {
		struct event *event = add_attr(source->recording, cursor_take(&entries, attr_size), attr_size);
		struct file_section id_section = take_section(&entries);
		struct cursor ids = read_section(source, id_section, &id_bytes);

		/* Id arrays never overlap, so together they fit in the file. */
		if (!event || entries.overrun || ids.overrun || id_section.size > ids_left)
			return error("%s is damaged: the description of its events cannot be read; record again",
				     source->name);
		for (ids_left -= id_section.size; ids.left >= sizeof(u64);)
			recording_add_id(source->recording, event, cursor_u64(&ids));
	}
	if (!source->recording->events.count)
		return error(
			"%s is damaged or cut short: it does not say which events it holds; copy or record it again",
			source->name);
	for (entries = read_section(source, header->event_types, &entry_bytes); entries.left;) {
		u64 config = cursor_u64(&entries);
		const char *name = cursor_take(&entries, EVENT_TYPE_NAME_SIZE);

		if (name)
			header_name_by_config(source->recording, config, name, EVENT_TYPE_NAME_SIZE);
	}
	return 0;
}

static bool has_feature(const struct file_header *header, unsigned feature)
{
	return header->features[feature / 64] & BIT(feature % 64);
}

/* The bitmap is made of the writer's longs, and every file since the second format has a host name. */
static void fix_foreign_bitmap(struct file_header *header)
{
	if (has_feature(header, FEATURE_HOSTNAME) || !header->features[0])
		return;
	for (size_t i = 0; i < ARRAY_SIZE(header->features); i++)
		header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
	if (!has_feature(header, FEATURE_HOSTNAME)) {
		memset(header->features, 0, sizeof(header->features));
		header->features[0] = BIT(FEATURE_BUILD_ID);
	}
}

static void read_features(const struct source *source, struct file_layout *layout)
{
	AUTO_BUFFER storage = {0};
	struct file_section entry = {layout->data_end, sizeof(entry)};
	u64 bytes_left = source->size;

	for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
		if (!has_feature(&layout->header, feature))
			continue;

		struct cursor cursor = read_section(source, entry, &storage);
		struct file_section section = take_section(&cursor);

		entry.offset = range_end(entry.offset, sizeof(entry));
		if (cursor.overrun || !holds(source, section) || section.size > bytes_left) {
			layout->cut = true;
			continue;
		}
		bytes_left -= section.size;
		cursor = read_section(source, section, &storage);
		recording_set_feature(source->recording, feature, cursor.at, cursor.left);
		if (!feature_apply(source->recording, feature))
			layout->damaged_feature = (int)feature;
	}
}

static int read_file_header(const struct source *source, struct file_layout *layout, bool first_format)
{
	AUTO_BUFFER storage = {0};
	struct file_header *header = &layout->header;
	u64 size = header->size;

	if (size < HEADER_SIZE_WITHOUT_FEATURES)
		return error("%s is damaged: its header cannot be %" PRIu64 " bytes long; record again", source->name,
			     size);

	struct cursor cursor = read_section(source, (struct file_section){0, MIN(size, sizeof(*header))}, &storage);

	if (!cursor_take(&cursor, PIPE_HEADER_SIZE))
		return error("%s is cut short inside its header; copy or record it again", source->name);
	header->attr_entry_size = cursor_u64(&cursor);
	header->attrs = take_section(&cursor);
	header->data = take_section(&cursor);
	header->event_types = take_section(&cursor);
	for (size_t i = 0; i < ARRAY_SIZE(header->features); i++)
		header->features[i] = cursor_u64(&cursor);
	if (source->recording->foreign)
		fix_foreign_bitmap(header);
	if (read_events(source, header))
		return -1;
	if (header->data.offset < size || lseek(source->fd, (off_t)header->data.offset, SEEK_SET) < 0)
		return error("%s is damaged: its header does not say where its records are; record again",
			     source->name);

	/* While recording, upstream leaves the size 0 and we leave the bitmap empty. */
	layout->unfinished = !header->data.size || (!header->features[0] && !first_format && size >= sizeof(*header));
	if (header->data.size) {
		layout->data_end = range_end(header->data.offset, header->data.size);
		read_features(source, layout);
	}
	return 0;
}

/* By the magic of bzip2, gzip, xz and zstd, in which archives come. */
static int refuse_other_file(const char *name, const void *start)
{
	static const char *const packed[] = {"BZh", "\x1f\x8b", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd"};

	for (size_t i = 0; i < ARRAY_SIZE(packed); i++)
		if (memcmp(start, packed[i], strlen(packed[i])) == 0)
			return error(
				"%s is not a perf recording, but a compressed file; if 'perf archive' made it, run "
				"'perf archive --unpack %s', and otherwise expand it",
				name, name);
	return error("%s is not a perf recording; make one with 'perf record'", name);
}

int header_read(int fd, const char *name, struct recording *recording, struct file_layout *layout)
{
	struct file_header *header = &layout->header;
	struct stat status;
	size_t got = 0;

	*layout = (struct file_layout){.data_end = UINT64_MAX};
	for (ssize_t part = 1; got < PIPE_HEADER_SIZE && part; got += (size_t)part) {
		part = TEMP_FAILURE_RETRY(read(fd, (char *)header + got, PIPE_HEADER_SIZE - got));
		if (part < 0)
			return error_errno("cannot read %s", name);
	}
	if (!got)
		return error("%s is empty; make a recording with 'perf record'", name);

	bool first_format = memcmp(&header->magic, FILE_MAGIC_V1, sizeof(header->magic)) == 0;

	/* The first format's magic reads the same in both orders, but its header's size does not. */
	recording->foreign = first_format ? header->size > UINT32_MAX : header->magic == __builtin_bswap64(FILE_MAGIC);
	if (!first_format && !recording->foreign && header->magic != FILE_MAGIC)
		return refuse_other_file(name, &header->magic);
	if (got < PIPE_HEADER_SIZE)
		return error("%s is cut short inside its header; copy or record it again", name);
	if (recording->foreign)
		header->size = __builtin_bswap64(header->size);
	if (fstat(fd, &status))
		return error_errno("cannot read %s", name);
	if (S_ISREG(status.st_mode))
		recording->written_at = timespec_ns(status.st_mtim);
	layout->pipe = header->size == PIPE_HEADER_SIZE;
	if (layout->pipe) {
		header->data.offset = PIPE_HEADER_SIZE;
		return 0;
	}
	if (!S_ISREG(status.st_mode))
		return error("%s holds a recording in file form, which cannot be read through a pipe;\n"
			     "name the file with -i, or make a stream with 'perf record -o -'",
			     name);
	return read_file_header(&(struct source){fd, name, (u64)status.st_size, recording}, layout, first_format);
}
