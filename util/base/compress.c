#include "base/compress.h"

#include "base/error.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#define STEP (256 * KIB)
#define MAX_XZ_MEMORY (512 * MIB)

static bool from_xz(struct buffer *out, const void *packed, size_t size, size_t limit)
{
	lzma_stream stream = {.next_in = packed, .avail_in = size};
	lzma_ret status = lzma_stream_decoder(&stream, MAX_XZ_MEMORY, LZMA_CONCATENATED);

	while (status == LZMA_OK && out->size <= limit) {
		stream.next_out = (u8 *)buffer_room(out, STEP);
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		out->size += STEP - stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END && out->size <= limit;
}

static bool from_zstd(struct buffer *out, const void *packed, size_t size, size_t limit)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer in = {packed, size, 0};
	bool whole = false, stuck = !stream;

	while (!whole && !stuck && out->size <= limit) {
		ZSTD_outBuffer step = {buffer_room(out, STEP), STEP, 0};
		size_t unfinished = ZSTD_decompressStream(stream, &step, &in);

		out->size += step.pos;
		whole = !unfinished && in.pos == size;
		stuck = ZSTD_isError(unfinished) || (!step.pos && in.pos == size);
	}
	ZSTD_freeDStream(stream);
	return whole && out->size <= limit;
}

static bool from_gzip(struct buffer *out, const u8 *packed, size_t size, size_t limit)
{
	/* It ends with its expanded size. */
	size_t expanded = le32toh(*(const loose_u32 *)(packed + size - sizeof(u32)));
	struct libdeflate_decompressor *decompressor = expanded <= limit ? libdeflate_alloc_decompressor() : NULL;
	bool whole = decompressor && libdeflate_gzip_decompress(decompressor, packed, size, buffer_room(out, expanded),
								expanded, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(decompressor);
	out->size += whole ? expanded : 0;
	return whole;
}

bool decompress_file(struct buffer *out, const void *packed, size_t size, size_t limit)
{
	if (size < sizeof(u64))
		return false;
	limit = MIN(limit, most_expanded(size));
	if (memcmp(packed, "\3757zXZ", 5) == 0)
		return from_xz(out, packed, size, limit);
	if (memcmp(packed, "\x28\xb5\x2f\xfd", 4) == 0)
		return from_zstd(out, packed, size, limit);
	return memcmp(packed, "\x1f\x8b", 2) == 0 && from_gzip(out, packed, size, limit);
}

void compress_zstd(struct buffer *out, const void *bytes, size_t size, int level)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();
	size_t room = ZSTD_compressBound(size);

	if (!context)
		die("out of memory");
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	size = ZSTD_compress2(context, buffer_room(out, room), room, bytes, size);
	if (ZSTD_isError(size))
		die("cannot compress: %s", ZSTD_getErrorName(size));
	out->size += size;
	ZSTD_freeCCtx(context);
}

bool inflate_exactly(void *out, size_t out_size, const void *packed, size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	bool whole = decompressor &&
		     libdeflate_zlib_decompress(decompressor, packed, size, out, out_size, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(decompressor);
	return whole;
}

bool unzstd_exactly(void *out, size_t out_size, const void *packed, size_t size)
{
	return ZSTD_decompress(out, out_size, packed, size) == out_size;
}

void compress_gzip(struct buffer *out, const void *bytes, size_t size)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);

	if (!compressor)
		die("out of memory");

	size_t room = libdeflate_gzip_compress_bound(compressor, size);

	out->size += libdeflate_gzip_compress(compressor, bytes, size, buffer_room(out, room), room);
	libdeflate_free_compressor(compressor);
}
