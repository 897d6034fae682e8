#include "data/stream.h"

#include "base/compress.h"

/* Small enough to stay in the processor's cache, and well above the largest record. */
#define BLOCK_CAPACITY (256 * KIB)
/* Stack copies can honestly shrink to almost nothing, and are not kept; so no more of a sample counts as expansion. */
#define COUNTED_SAMPLE_SIZE 256

void stream_init(struct stream *stream, int fd, u64 offset, u64 end, struct order *order)
{
	*stream = (struct stream){.fd = fd, .offset = offset, .read_offset = offset, .end = end, .order = order};
}

void stream_release(struct stream *stream)
{
	close(stream->fd);
	free(stream->plain.block);
	free(stream->expanded.block);
	ZSTD_freeDStream(stream->zstd);
}

static size_t lane_left(const struct lane *lane)
{
	return lane->block ? lane->block->size - lane->taken : 0;
}

/* Queued records point into the block, so a full one is handed on and its torn last record moves to a new one. */
static struct block *lane_block_with_room(struct stream *stream, struct lane *lane)
{
	struct block *full = lane->block;

	if (full && full->size < full->capacity)
		return full;

	size_t left = lane_left(lane);

	lane->block = block_new(BLOCK_CAPACITY);
	if (full) {
		memcpy(lane->block->bytes, full->bytes + lane->taken, left);
		order_close_block(stream->order, full);
	}
	lane->block->size = left;
	lane->taken = 0;
	return lane->block;
}

static void lane_advance(struct stream *stream, struct lane *lane, size_t size)
{
	lane->taken += size;
	if (lane == &stream->plain)
		stream->offset += size;
}

struct record_header *stream_next(struct stream *stream)
{
	struct lane *lane = stream->expanding ? &stream->expanded : &stream->plain;

	if (unlikely(lane->skip && lane->block)) {
		size_t size = MIN(lane->skip, lane_left(lane));

		if (stream->payload)
			buffer_add(stream->payload, lane->block->bytes + lane->taken, size);
		lane_advance(stream, lane, size);
		lane->skip -= size;
	}

	size_t left = lane_left(lane);

	if (unlikely(left < sizeof(struct record_header) || stream->state != STREAM_READING))
		return NULL;

	struct record_header *header = (void *)(lane->block->bytes + lane->taken);
	u16 size = stream->foreign ? __builtin_bswap16(header->size) : header->size;

	if (lane == &stream->plain)
		stream->record_offset = stream->offset;
	if (unlikely(size < sizeof(*header)))
		stream->state = STREAM_DAMAGED;
	if (unlikely(size < sizeof(*header) || size > left))
		return NULL;
	if (unlikely(stream->foreign))
		*header =
			(struct record_header){__builtin_bswap32(header->type), __builtin_bswap16(header->misc), size};
	lane_advance(stream, lane, size);
	if (lane == &stream->expanded && size > COUNTED_SAMPLE_SIZE && header->type == PERF_RECORD_SAMPLE)
		stream->expanded_bytes -= size - COUNTED_SAMPLE_SIZE;
	stream->current = lane;
	return header;
}

static void expand_some(struct stream *stream)
{
	if (stream->expanded_bytes > most_expanded(stream->packed_bytes)) {
		stream->state = STREAM_SWOLLEN;
		return;
	}

	struct block *block = lane_block_with_room(stream, &stream->expanded);
	ZSTD_outBuffer out = {block->bytes, block->capacity, block->size};

	if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->packed)))
		stream->state = STREAM_DAMAGED;
	/* The decoder may hold output back, so only a call that gives none ends the payload. */
	stream->expanding = out.pos > block->size || stream->packed.pos < stream->packed.size;
	stream->expanded_bytes += out.pos - block->size;
	block->size = out.pos;
}

static void read_some(struct stream *stream)
{
	struct block *block = lane_block_with_room(stream, &stream->plain);
	size_t wanted = MIN(block->capacity - block->size, stream->end - stream->read_offset);
	ssize_t got = wanted ? TEMP_FAILURE_RETRY(read(stream->fd, block->bytes + block->size, wanted)) : 0;

	if (got > 0) {
		block->size += (size_t)got;
		stream->read_offset += (u64)got;
		return;
	}

	bool torn = lane_left(&stream->plain) || lane_left(&stream->expanded) || stream->plain.skip;

	stream->failure = errno;
	if (got < 0)
		stream->state = STREAM_FAILED;
	else if (!wanted)
		stream->state = torn ? STREAM_DAMAGED : STREAM_ENDED;
	else
		stream->state = torn || stream->end != UINT64_MAX ? STREAM_CUT : STREAM_ENDED;
}

void stream_fill(struct stream *stream)
{
	if (stream->state == STREAM_READING && stream->expanding)
		expand_some(stream);
	else if (stream->state == STREAM_READING && stream->gate.wait &&
		 !stream->gate.wait(stream->gate.context, stream->fd))
		stream->state = STREAM_ENDED;
	else if (stream->state == STREAM_READING)
		read_some(stream);
}

/* All the payloads of a file form one zstd stream, and a record may straddle two of them. */
void stream_expand(struct stream *stream, const void *packed, size_t size)
{
	if (!stream->zstd)
		stream->zstd = ZSTD_createDStream();
	if (stream->expanding || !stream->zstd) {
		stream->state = STREAM_DAMAGED;
		return;
	}
	stream->packed = (ZSTD_inBuffer){packed, size, 0};
	stream->packed_bytes += size;
	stream->expanding = true;
}

void stream_skip(struct stream *stream, u64 size, struct buffer *into)
{
	stream->current->skip = size;
	stream->payload = into;
}
