#include "data/reader.h"

#include "base/error.h"
#include "base/guarded.h"
#include "base/text.h"
#include "data/features.h"
#include "data/input.h"
#include "data/private.h"
#include "data/stream.h"

#include <poll.h>

/* Recordings without rounds are ordered in memory up to this much; past it the older half is let go. */
#define MAX_HELD_BYTES (1024 * MIB)

struct part {
	struct stream stream;
	char *name;
	u64 newest, settled; /* in a folder: its latest time now, and before its last fill */
};

struct skipped {
	u64 count;
	u64 first_offset;
};

struct reader {
	struct read_gate gate;
	struct recording recording;
	struct file_layout layout;
	struct order order;
	VEC(struct part) parts; /* one, or a folder's files */
	const char *name;
	struct progress *progress;
	u64 total_bytes, read_bytes;
	u64 round_newest; /* the latest time seen before the last round marker */
	bool past_preamble, ended;
	bool expects_end, saw_end;
	struct skipped unknown, rejected;
	struct buffer tracing_data;
	bool keeps_traces;
	struct buffer trace; /* an AUXTRACE record, and as much of its payload as has come */
};

static void note_skipped(struct skipped *skipped, u64 offset)
{
	if (!skipped->count++)
		skipped->first_offset = offset;
}

void reader_reject(struct reader *reader, const struct record *record)
{
	note_skipped(&reader->rejected, record->file_offset);
}

static bool apply_attr(struct recording *recording, struct cursor *body)
{
	struct event *event = header_read_attr(recording, body);

	while (event && body->left >= sizeof(u64))
		recording_add_id(recording, event, cursor_u64(body));
	return event;
}

static bool apply_feature(struct reader *reader, struct cursor *body)
{
	u64 feature = cursor_u64(body);

	/* The end of the features is marked by an empty one, whose number depends on the writer. */
	if (feature >= FEATURE_BITS || (!body->left && feature >= FEATURES_KNOWN))
		return true;
	recording_set_feature(&reader->recording, (unsigned)feature, body->at, body->left);
	return !reader->past_preamble || feature_apply(&reader->recording, (enum feature)feature);
}

static bool apply_event_update(struct reader *reader, const struct record *record)
{
	struct cursor body = record_body(record->header);
	u64 kind = cursor_u64(&body);
	struct event *event = recording_find_event(&reader->recording, cursor_u64(&body));
	const struct private_record *private = private_record_from(record->header);

	if (kind == EVENT_UPDATE_NAME && event) {
		const char *name = cursor_string(&body);

		if (*name)
			recording_name_event(&reader->recording, event, name);
	}
	if (private && !private_record_is_known(private))
		note_skipped(&reader->unknown, record->file_offset);
	if (private && private_payload(record->header, PRIVATE_TRACING_DATA) && !reader->past_preamble)
		buffer_add(&reader->tracing_data, private->payload, private->size);
	reader->expects_end |= private_payload(record->header, PRIVATE_START) != NULL;
	reader->saw_end |= private_payload(record->header, PRIVATE_END) != NULL;
	return kind != PRIVATE_KIND || private;
}

static bool apply_build_id(struct recording *recording, const struct record_header *header)
{
	struct cursor whole = cursor_over(header, header->size);

	return feature_read_build_id(recording, &whole);
}

/* Acts on a record that is about the recording rather than the workload. False when it is damaged. */
static bool apply_user_record(struct reader *reader, struct stream *stream, const struct record *record)
{
	struct cursor body = record_body(record->header);
	u64 number;

	switch (record->header->type) {
	case RECORD_HEADER_ATTR:
		body.foreign = reader->recording.foreign;
		return apply_attr(&reader->recording, &body);
	case RECORD_HEADER_EVENT_TYPE:
		number = cursor_u64(&body);
		header_name_by_config(&reader->recording, number, (const char *)body.at, body.left);
		return true;
	case RECORD_HEADER_TRACING_DATA:
		stream_skip(stream, cursor_u32(&body), &reader->tracing_data);
		return true;
	case RECORD_AUXTRACE:
		number = cursor_u64(&body);
		if (reader->keeps_traces && number <= MAX_HELD_BYTES)
			buffer_add(&reader->trace, record->header, record->header->size);
		stream_skip(stream, number, reader->trace.size ? &reader->trace : NULL);
		return !reader->keeps_traces || reader->trace.size;
	case RECORD_HEADER_BUILD_ID:
		return apply_build_id(&reader->recording, record->header);
	case RECORD_HEADER_FEATURE:
		return apply_feature(reader, &body);
	case RECORD_EVENT_UPDATE:
		return apply_event_update(reader, record);
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		number = record->header->type == RECORD_COMPRESSED ? body.left : cursor_u64(&body);
		if (number > body.left)
			stream->state = STREAM_DAMAGED;
		else
			stream_expand(stream, body.at, number);
		return true;
	case RECORD_FINISHED_ROUND:
		/* A record can be one round late, so only what is older than the last round is settled. */
		if (reader->parts.count == 1)
			order_advance(&reader->order, reader->round_newest);
		reader->round_newest = reader->order.newest;
		return true;
	default:
		return true;
	}
}

/* A stream may send its features before its attrs, so they are applied when both have come. */
static void end_preamble(struct reader *reader)
{
	reader->past_preamble = true;
	if (reader->tracing_data.size && !recording_has_feature(&reader->recording, FEATURE_TRACING_DATA))
		recording_set_feature(&reader->recording, FEATURE_TRACING_DATA, reader->tracing_data.at,
				      reader->tracing_data.size);
	if (!reader->layout.pipe && !reader->layout.unfinished)
		return;
	for (enum feature feature = 0; feature < FEATURES_KNOWN; feature++)
		if (!feature_apply(&reader->recording, feature))
			reader->layout.damaged_feature = (int)feature;
}

static void queue_whole_trace(struct reader *reader, const struct stream *stream)
{
	if (likely(!reader->trace.size) || stream->current->skip)
		return;

	struct block *block = block_new(reader->trace.size);

	order_push(&reader->order,
		   &(struct record){.header = memcpy(block->bytes, reader->trace.at, reader->trace.size)}, block);
	order_close_block(&reader->order, block);
	reader->trace.size = 0;
}

static void take_record(struct reader *reader, struct part *part, struct record_header *header, struct block *block)
{
	struct stream *stream = &part->stream;
	u32 type = header->type;
	struct record record;

	if (unlikely(reader->recording.foreign))
		record_swap_body(&reader->recording, header);
	if (unlikely(type != PERF_RECORD_SAMPLE && !record_type_name(type))) {
		note_skipped(&reader->unknown, stream->record_offset);
		order_push(&reader->order, &(struct record){.header = header, .file_offset = stream->record_offset},
			   block);
		return;
	}

	bool sound = record_identify(&reader->recording, header, &record);

	record.file_offset = stream->record_offset;
	if (unlikely(!sound || (type >= RECORD_USER_START && !apply_user_record(reader, stream, &record)))) {
		reader_reject(reader, &record);
		return;
	}
	if (unlikely(!reader->past_preamble) &&
	    (type == PERF_RECORD_SAMPLE || type == RECORD_FINISHED_ROUND || type == RECORD_FINISHED_INIT))
		end_preamble(reader);
	part->newest = MAX(part->newest, record.time);
	if (likely(!reader->trace.size))
		order_push(&reader->order, &record, block);
}

/* The unfinished part that lags furthest behind. */
static struct part *slowest_part(const struct reader *reader)
{
	struct part *slowest = NULL;

	vec_each (part, &reader->parts)
		if (part->stream.state == STREAM_READING && (!slowest || part->settled < slowest->settled))
			slowest = part;
	return slowest;
}

/* Reads one more block. False when there is nothing left. */
static bool pump(struct reader *reader)
{
	struct part *part = slowest_part(reader);

	if (!part) {
		order_advance(&reader->order, UINT64_MAX);
		reader->ended = true;
		return false;
	}
	/* A folder's first file has only records that must come before all others; each of the rest is one ring. */
	if (part != reader->parts.at)
		order_advance(&reader->order, part->settled);
	if (reader->order.held_bytes > MAX_HELD_BYTES)
		order_advance(&reader->order, reader->order.waiting.count ?
						      reader->order.waiting.at[reader->order.waiting.count / 2].time :
						      UINT64_MAX);
	if (part != reader->parts.at)
		part->settled = part->newest;

	u64 before = part->stream.read_offset;

	stream_fill(&part->stream);
	for (struct record_header *header; (header = stream_next(&part->stream));) {
		queue_whole_trace(reader, &part->stream);
		take_record(reader, part, header, part->stream.current->block);
	}
	queue_whole_trace(reader, &part->stream);
	reader->read_bytes += part->stream.read_offset - before;
	progress_update(reader->progress, "Reading", reader->read_bytes, reader->total_bytes);
	return true;
}

const struct record *reader_next(struct reader *reader)
{
	const struct record *record;

	while (!(record = order_pop(&reader->order)) && !reader->ended)
		pump(reader);
	return record;
}

bool reader_would_block(const struct reader *reader)
{
	return reader->order.next_ready == reader->order.ready.count && !reader->total_bytes &&
	       poll(&(struct pollfd){reader->parts.at[0].stream.fd, POLLIN, 0}, 1, 0) == 0;
}

static void add_part(struct reader *reader, int fd, const char *name, u64 offset, u64 end)
{
	struct part part = {.name = string_copy(name)};
	struct stat status;

	stream_init(&part.stream, fd, offset, end, &reader->order);
	part.stream.gate = reader->gate;
	part.stream.foreign = reader->recording.foreign;
	vec_push(&reader->parts, part);
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		reader->total_bytes += MIN(end, (u64)status.st_size);
}

static int add_folder_parts(struct reader *reader, const char *first_path)
{
	AUTO_FREE char *folder = path_folder(first_path);
	AUTO_VEC int_vec numbers = {0};

	list_numbered(folder, "data.", &numbers);
	for (int i = 0; i <= (numbers.count ? *vec_last(&numbers) : 0); i++) {
		AUTO_FREE char *path = string_format("%s.%d", first_path, i);
		int fd = open_stored(path);

		if (fd < 0)
			return error("cannot open %s, a part of the recording: %s; copy the whole folder", path,
				     strerror(errno));
		add_part(reader, fd, path, 0, UINT64_MAX);
	}
	return 0;
}

/* What a recorder learns last, such as Java's names, is needed from the first sample on; so it is read first. */
static void read_closing_records(struct reader *reader)
{
	struct part *part = reader->parts.at;
	u8 last[sizeof(struct private_record) + sizeof(struct private_end)];
	const struct record_header *ending = (const void *)last;
	u64 room = reader->layout.header.data.size - sizeof(last);

	if (reader->layout.header.data.size < sizeof(last) || reader->recording.foreign ||
	    !read_exactly(part->stream.fd, last, sizeof(last), part->stream.end - sizeof(last)) ||
	    ending->size != sizeof(last))
		return;

	const struct private_end *end = private_payload(ending, PRIVATE_END);

	if (!end || !end->closing_size || end->closing_size > MIN(room, MAX_HELD_BYTES))
		return;

	struct block *block = block_new(end->closing_size + sizeof(last));
	u64 start = part->stream.end - block->capacity;
	bool whole = read_exactly(part->stream.fd, block->bytes, block->capacity, start);

	for (struct cursor rest = cursor_over(block->bytes, block->capacity); whole && rest.left;) {
		const struct record_header *header = cursor_take(&rest, sizeof(*header));

		whole = header && header->type == RECORD_EVENT_UPDATE && header->size >= sizeof(*header) &&
			cursor_take(&rest, header->size - sizeof(*header));
	}
	records_each (header, block->bytes, whole ? block->capacity : 0) {
		part->stream.record_offset = start + (u64)((char *)header - block->bytes);
		take_record(reader, part, header, block);
	}
	part->stream.end = whole ? start : part->stream.end;
	order_close_block(&reader->order, block);
}

/*
 * A file with no time of day is dated by its end, which can be long after its last sample. The workload's exit is
 * among the last records. They cannot be walked backwards, so it is known by its header.
 */
static void find_last_exit(struct reader *reader)
{
	enum { TAIL_SIZE = 512 * KIB, LONGEST_TRAILER = 6 * sizeof(u64) };
	const struct stream *stream = &reader->parts.at[0].stream;
	size_t size = MIN(reader->layout.header.data.size, TAIL_SIZE) / sizeof(u64) * sizeof(u64);

	if (!recording_has_feature(&reader->recording, FEATURE_SAMPLE_TIME) ||
	    recording_has_feature(&reader->recording, FEATURE_CLOCK_DATA))
		return;

	AUTO_FREE u8 *tail = memory_new(size);

	if (!read_exactly(stream->fd, tail, size, stream->end - size))
		return;
	for (size_t at = 0; at + sizeof(struct task_record) <= size; at += sizeof(u64)) {
		const struct task_record *task = (const void *)(tail + at);

		if (task->header.type == PERF_RECORD_EXIT && !task->header.misc && task->header.size >= sizeof(*task) &&
		    task->header.size <= sizeof(*task) + LONGEST_TRAILER)
			reader->recording.last_exit = MAX(reader->recording.last_exit, task->time);
	}
}

static int open_parts(struct reader *reader, const struct input_options *options)
{
	AUTO_FREE char *first = NULL;
	AUTO_CLOSE int fd = input_open(options->path, options->force, &reader->name, &first);

	if (fd < 0 || header_read(fd, first, &reader->recording, &reader->layout))
		return -1;
	fcntl(fd, F_SETPIPE_SZ, MIB);
	add_part(reader, take_fd(&fd), first, reader->layout.header.data.offset, reader->layout.data_end);
	find_last_exit(reader);
	read_closing_records(reader);
	/* `record --kcore` also makes a folder, but one with no further parts. */
	if (reader->layout.header.features[0] & BIT(FEATURE_DIR_FORMAT))
		return add_folder_parts(reader, first);
	return 0;
}

struct reader *reader_open(const struct input_options *options, struct progress *progress)
{
	struct reader *reader = NEW(struct reader);

	reader->progress = progress;
	reader->gate = options->gate;
	reader->keeps_traces = options->keeps_traces;
	if (open_parts(reader, options) == 0) {
		while ((reader->layout.pipe || reader->layout.unfinished || reader->layout.cut) &&
		       !reader->past_preamble && pump(reader))
			;
		/* Our start record is among the first. */
		if (!reader->read_bytes)
			pump(reader);
		if (!reader->past_preamble)
			end_preamble(reader);
		if (reader->recording.events.count)
			return reader;
		error("%s ends before it says which events it holds; the recorder may have failed to start",
		      reader->name);
	}
	reader_free(reader);
	return NULL;
}

static int report_part(const struct part *part)
{
	const struct stream *stream = &part->stream;

	if (stream->state == STREAM_FAILED) {
		errno = stream->failure;
		return error_errno("cannot read %s past byte %" PRIu64, part->name, stream->read_offset);
	}
	if (stream->state == STREAM_DAMAGED)
		return error("%s is damaged at byte %" PRIu64
			     ": only the records before it were read; copy or record it again",
			     part->name, stream->record_offset);
	if (stream->state == STREAM_SWOLLEN)
		return error(
			"%s expands to over a thousand times its size at byte %" PRIu64
			", which is past the limit: only the records before it were read; record it again without -z",
			part->name, stream->record_offset);
	if (stream->state == STREAM_CUT && stream->end != UINT64_MAX)
		warning("%s is cut short: its last %" PRIu64
			" bytes of records are missing, and its header's details and "
			"build-ids; every whole record was read",
			part->name, stream->end - stream->offset);
	else if (stream->state == STREAM_CUT)
		warning("%s is cut short at byte %" PRIu64
			", inside a record: the rest is missing; every whole record was read",
			part->name, stream->read_offset);
	return 0;
}

int reader_finish(struct reader *reader)
{
	const struct file_layout *layout = &reader->layout;
	bool cut = reader->parts.at[0].stream.state == STREAM_CUT;
	int status = 0;

	progress_clear(reader->progress);
	vec_each (part, &reader->parts)
		status |= report_part(part);
	if (layout->unfinished)
		warning("%s is unfinished: the recorder was killed, ran out of disk or is still running, so its last "
			"moments and its header's details are missing; every whole record was read",
			reader->name);
	else if (layout->cut && !cut)
		warning("%s is cut short or damaged after its records: some of its header's details and build-ids are "
			"missing",
			reader->name);
	else if (reader->ended && reader->expects_end && !reader->saw_end && !cut && !status)
		warning("%s is cut short: it ends before the recorder did; every whole record was read", reader->name);
	if (reader->unknown.count)
		warning("%s has %" PRIu64 " records of an unknown type, the first at byte %" PRIu64
			"; they were skipped (a newer perf may read them)",
			reader->name, reader->unknown.count, reader->unknown.first_offset);
	if (layout->damaged_feature)
		status = error("%s is damaged: its %s section cannot be read; copy or record it again", reader->name,
			       feature_name((enum feature)layout->damaged_feature));
	if (reader->rejected.count)
		status = error("%s is damaged: %" PRIu64 " records, the first at byte %" PRIu64
			       ", made no sense and were left out; copy or record it again",
			       reader->name, reader->rejected.count, reader->rejected.first_offset);
	return status;
}

struct recording *reader_recording(struct reader *reader)
{
	return &reader->recording;
}

const struct file_layout *reader_layout(const struct reader *reader)
{
	return &reader->layout;
}

static bool reads_path(const struct reader *reader, const char *path)
{
	AUTO_FREE char *old = string_format("%s.old", path);
	AUTO_FREE char *inside = string_format("%s/data", path);
	/* A file that is replaced pushes its predecessor out. */
	const char *paths[] = {path, inside, access(path, F_OK) ? path : old};
	struct stat input, output;

	vec_each (part, &reader->parts)
		for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
			if ((string_equal(path, "-") ? fstat(STDOUT_FILENO, &output) : stat(paths[i], &output)) == 0 &&
			    fstat(part->stream.fd, &input) == 0 && S_ISREG(input.st_mode) &&
			    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
				return true;
	return false;
}

int reader_check_output(const struct reader *reader, const char *path)
{
	return reads_path(reader, path) ? error("writing %s would replace the input; give -o another name", path) : 0;
}

bool reader_is_ours(const struct reader *reader)
{
	return reader->expects_end;
}

const char *reader_name(const struct reader *reader)
{
	return reader->name;
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	vec_each (part, &reader->parts) {
		stream_release(&part->stream);
		free(part->name);
	}
	vec_release(&reader->parts);
	order_release(&reader->order);
	recording_release(&reader->recording);
	buffer_release(&reader->tracing_data);
	buffer_release(&reader->trace);
	free(reader);
}
