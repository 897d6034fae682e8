/* Where a load or store was served from (PERF_SAMPLE_DATA_SRC), as `perf script` shows it. */
#pragma once

#include "base/buffer.h"

void data_source_text_add(struct buffer *text, u64 bits);
