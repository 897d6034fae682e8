/* Whole-buffer compression. */
#pragma once

#include "base/buffer.h"

/* The most that this much compressed data may expand to. zlib cannot do better, and honest data comes nowhere near. */
static inline u64 most_expanded(u64 packed_size)
{
	return 16 * MIB + 1100 * packed_size;
}

/*
 * Appends what a gzip, xz or zstd file holds. False if it is none of those, is damaged, or would pass `limit` or
 * most_expanded().
 */
bool decompress_file(struct buffer *out, const void *packed, size_t size, size_t limit);

/* Appends one zstd frame, with a checksum. */
void compress_zstd(struct buffer *out, const void *bytes, size_t size, int level);

void compress_gzip(struct buffer *out, const void *bytes, size_t size);

/* For data whose expanded size is known. False unless it is exactly that. */
bool inflate_exactly(void *out, size_t out_size, const void *packed, size_t size);
bool unzstd_exactly(void *out, size_t out_size, const void *packed, size_t size);
