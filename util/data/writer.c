#include "data/writer.h"

#include "base/file.h"
#include "base/text.h"
#include "data/features.h"
#include "data/private.h"

/* Upstream expands each compressed payload into a buffer of the size that the feature states. */
#define EXPANDED_LIMIT (512 * KIB)

int writer_set_level(const struct option *option, const char *argument, bool negated)
{
	u64 *level = option->value;

	*level = !negated;
	if (argument && (!parse_u64(argument, 10, level) || *level > (u64)ZSTD_maxCLevel()))
		return option_error(option, "takes a level from 0 to %d, not '%s'", ZSTD_maxCLevel(), argument);
	return 0;
}

static int update_header(struct writer *writer)
{
	if (writer->destination->stream ||
	    pwrite(writer->destination->fd, &writer->header, sizeof(writer->header), 0) == sizeof(writer->header))
		return 0;
	writer->failure = errno;
	return -1;
}

static int write_bytes(struct writer *writer, const struct buffer *bytes)
{
	if (!writer->failure && write_all(writer->destination->fd, bytes->at, bytes->size))
		writer->failure = errno;
	if (writer->failure)
		return -1;
	writer->size += bytes->size;
	return 0;
}

/* After a write that stopped part of the way, counts the records that reached the file whole. */
static void keep_whole_records(struct writer *writer, const struct buffer *records)
{
	off_t reached = lseek(writer->destination->fd, 0, SEEK_CUR);

	records_each (header, records->at, records->size) {
		if (reached < 0 || writer->size + header->size > (u64)reached)
			break;
		writer->size += header->size;
	}
}

static int write_records(struct writer *writer, struct buffer *records)
{
	int status = writer->failure ? -1 : 0;

	if (!status) {
		status = write_bytes(writer, records);
		if (status)
			keep_whole_records(writer, records);
		writer->header.data.size = writer->size - writer->header.data.offset;
		status |= update_header(writer);
	}
	records->size = 0;
	return status;
}

static void add_feature_record(struct buffer *out, const struct recording *recording, enum feature feature)
{
	const struct feature_body *body = &recording->features[feature];
	struct record_header header = {.type = RECORD_HEADER_FEATURE};
	AUTO_BUFFER fixed = {0};

	buffer_add(&fixed, &header, sizeof(header));
	buffer_add_u64(&fixed, feature);
	buffer_add(&fixed, body->bytes, body->size);
	if (body->bytes && fixed.size <= RECORD_MAX_ALIGNED_SIZE)
		record_build(out, fixed.at, fixed.size, NULL, NULL, NULL);
}

static void add_tracing_data(struct buffer *out, const struct recording *recording)
{
	const struct feature_body *body = &recording->features[FEATURE_TRACING_DATA];
	const struct PACKED {
		struct record_header header;
		u32 size, padding;
	} record = {{RECORD_HEADER_TRACING_DATA, 0, sizeof(record)}, (u32)ALIGN_UP(body->size, 8), 0};

	if (!body->bytes)
		return;
	buffer_add(out, &record, sizeof(record));
	buffer_add(out, body->bytes, body->size);
	buffer_add_repeated(out, '\0', (ptrdiff_t)(record.size - body->size));
}

/* In a file, upstream takes that record for a stream's and loses its place. */
static void add_tracing_pieces(struct buffer *out, const struct recording *recording)
{
	const struct feature_body *body = &recording->features[FEATURE_TRACING_DATA];

	for (size_t done = 0; done < body->size; done += PRIVATE_PIECE_SIZE)
		private_record_build(out, recording, PRIVATE_TRACING_DATA, 0, (const char *)body->bytes + done,
				     MIN(body->size - done, PRIVATE_PIECE_SIZE));
}

/* No feature above 31 and no end marker: each upstream version rejects some other version's. */
static void add_stream_preamble(struct buffer *out, const struct recording *recording)
{
	buffer_add_u64(out, FILE_MAGIC);
	buffer_add_u64(out, PIPE_HEADER_SIZE);
	vec_each (event, &recording->events) {
		size_t fixed = sizeof(struct record_header) + (*event)->attr.size;
		size_t ids = MIN((*event)->ids.count * sizeof(u64), RECORD_MAX_ALIGNED_SIZE - fixed);
		struct record_header header = {RECORD_HEADER_ATTR, 0, (u16)(fixed + ids)};

		buffer_add(out, &header, sizeof(header));
		buffer_add(out, (*event)->attr_bytes, (*event)->attr.size);
		buffer_add(out, (*event)->ids.at, ids);
	}
	for (enum feature feature = FEATURE_HOSTNAME; feature < FEATURES_KNOWN; feature++)
		add_feature_record(out, recording, feature);
	add_tracing_data(out, recording);
}

static void add_file_preamble(struct buffer *out, const struct recording *recording, struct file_header *header)
{
	struct file_section ids = {sizeof(*header), 0};

	buffer_add(out, header, sizeof(*header));
	vec_each (event, &recording->events)
		buffer_add(out, (*event)->ids.at, (*event)->ids.count * sizeof(u64));
	header->attrs.offset = out->size;
	vec_each (event, &recording->events) {
		ids = (struct file_section){ids.offset + ids.size, (*event)->ids.count * sizeof(u64)};
		buffer_add(out, (*event)->attr_bytes, (*event)->attr.size);
		buffer_add(out, &ids, sizeof(ids));
	}
	header->attrs.size = out->size - header->attrs.offset;
	header->data.offset = out->size;
}

static void describe_compression(struct recording *recording, int level, u32 ratio)
{
	const u32 body[] = {0, COMPRESSION_ZSTD, (u32)level, ratio, EXPANDED_LIMIT + 4 * KIB};

	recording_set_feature(recording, FEATURE_COMPRESSED, body, sizeof(body));
}

int writer_start(struct writer *writer, struct destination *destination, struct recording *recording, int level)
{
	*writer = (struct writer){
		.destination = destination,
		.recording = recording,
		.header = {FILE_MAGIC, sizeof(struct file_header),
			   recording_attr_size(recording) + sizeof(struct file_section)},
		.zstd = level ? ZSTD_createCStream() : NULL,
	};
	if (writer->zstd) {
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, level);
		describe_compression(recording, level, 0);
	}
	vec_each (event, &recording->events)
		(*event)->attr.size = recording_attr_size(recording);
	features_describe(recording);
	if (destination->stream)
		add_stream_preamble(&writer->pending, recording);
	else
		add_file_preamble(&writer->pending, recording, &writer->header);
	write_bytes(writer, &writer->pending);
	writer->pending.size = 0;

	/* An unfinished file has no feature sections, so what cannot wait for them comes as records. */
	if (!destination->stream) {
		add_feature_record(&writer->pending, recording, FEATURE_COMPRESSED);
		add_tracing_pieces(&writer->pending, recording);
	}
	vec_each (event, &recording->events) {
		struct event_update_record update = {
			{RECORD_EVENT_UPDATE, 0, 0}, EVENT_UPDATE_NAME, (*event)->ids.at[0]};

		record_build(&writer->pending, &update, sizeof(update), (*event)->name, NULL, NULL);
	}
	private_record_build(&writer->pending, recording, PRIVATE_START, 0, NULL, 0);
	return write_records(writer, &writer->pending);
}

static void compress(struct writer *writer, const char *bytes, size_t size)
{
	ZSTD_inBuffer in = {bytes, size, 0};

	for (size_t unflushed = 1; unflushed && !writer->failure;) {
		struct record_header *header = (void *)buffer_room(&writer->packed, RECORD_MAX_ALIGNED_SIZE);
		ZSTD_outBuffer out = {header, RECORD_MAX_ALIGNED_SIZE, sizeof(*header)};

		unflushed = ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_flush);
		if (ZSTD_isError(unflushed))
			writer->failure = ENOMEM;
		*header = (struct record_header){RECORD_COMPRESSED, 0, (u16)out.pos};
		writer->packed.size += out.pos;
	}
}

void writer_add_aligned(struct writer *writer, const struct record_header *header)
{
	/* A kernel record ends in its trailer, so only the others can be padded. */
	if (header->size % 8 && header->type >= RECORD_USER_START && header->size < RECORD_MAX_ALIGNED_SIZE)
		record_build(&writer->pending, header, header->size, NULL, NULL, NULL);
	else
		writer_add(writer, header);
}

void writer_write_plain(struct writer *writer, const void *bytes, size_t size)
{
	if (write_bytes(writer, &(struct buffer){(char *)bytes, size, size}))
		return;
	writer->header.data.size = writer->size - writer->header.data.offset;
	update_header(writer);
}

static void pack(struct writer *writer, struct buffer *records)
{
	for (size_t done = 0; done < records->size; done += EXPANDED_LIMIT)
		compress(writer, records->at + done, MIN(records->size - done, EXPANDED_LIMIT));
	writer->unpacked_size += records->size;
	records->size = 0;
}

int writer_flush(struct writer *writer)
{
	static const struct record_header round = {RECORD_FINISHED_ROUND, 0, sizeof(round)};
	struct buffer *records = writer->zstd ? &writer->packed : &writer->pending;

	if (writer->ahead.size)
		write_records(writer, &writer->ahead);
	if (!writer->pending.size)
		return writer->failure ? -1 : 0;
	if (writer->zstd)
		pack(writer, &writer->pending);
	buffer_add(records, &round, sizeof(round));
	return write_records(writer, records);
}

static int write_features(struct writer *writer)
{
	const struct feature_body *features = writer->recording->features;
	struct file_section section = {writer->size, 0};
	struct buffer *out = &writer->pending;
	u64 bitmap = 0;

	for (enum feature feature = 0; feature < FEATURES_KNOWN; feature++)
		bitmap |= features[feature].bytes ? BIT(feature) : 0;
	section.offset += (size_t)__builtin_popcountll(bitmap) * sizeof(section);
	for (enum feature feature = 0; feature < FEATURES_KNOWN; feature++) {
		section = (struct file_section){section.offset + section.size, features[feature].size};
		if (features[feature].bytes)
			buffer_add(out, &section, sizeof(section));
	}
	for (enum feature feature = 0; feature < FEATURES_KNOWN; feature++)
		buffer_add(out, features[feature].bytes, features[feature].size);
	if (write_bytes(writer, out))
		return -1;
	writer->header.features[0] = bitmap;
	return update_header(writer);
}

int writer_finish(struct writer *writer)
{
	struct private_end end = {writer->closing.size};
	struct cursor compression = recording_feature(writer->recording, FEATURE_COMPRESSED);

	private_record_build(&writer->closing, writer->recording, PRIVATE_END, 0, &end, sizeof(end));
	if (writer_flush(writer) || write_records(writer, &writer->closing))
		return -1;
	if (writer->destination->stream)
		return 0;
	if (cursor_take(&compression, 2 * sizeof(u32)))
		describe_compression(writer->recording, (int)cursor_u32(&compression),
				     (u32)((writer->unpacked_size + writer->size / 2) / writer->size));
	features_describe(writer->recording);
	return write_features(writer);
}

void writer_release(struct writer *writer)
{
	buffer_release(&writer->pending);
	buffer_release(&writer->ahead);
	buffer_release(&writer->closing);
	buffer_release(&writer->packed);
	ZSTD_freeCStream(writer->zstd);
}
