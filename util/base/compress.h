/* Whole-buffer compression. */
#pragma once

#include "base/buffer.h"

/* Appends what a gzip, xz or zstd file holds. False if it is none of those, is damaged, or would pass `limit`. */
bool decompress_file(struct buffer *out, const void *packed, size_t size, size_t limit);

/* Appends one zstd frame, with a checksum. */
void compress_zstd(struct buffer *out, const void *bytes, size_t size, int level);

void compress_gzip(struct buffer *out, const void *bytes, size_t size);

/* For data whose expanded size is known. False unless it is exactly that. */
bool inflate_exactly(void *out, size_t out_size, const void *packed, size_t size);
bool unzstd_exactly(void *out, size_t out_size, const void *packed, size_t size);
