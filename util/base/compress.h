/* Whole-buffer decompression. Each appends to `out`, and fails on damage or when `out` would pass `limit`. */
#pragma once

#include "base/buffer.h"

bool decompress_xz(struct buffer *out, const void *packed, size_t size, size_t limit);
