/* One line for a record that is not a sample, as `script --show-*-events` and `report -D` print it. */
#pragma once

#include "base/buffer.h"
#include "session/frames.h"

/* "PERF_RECORD_COMM exec: ls:42/42\n" */
void record_text_add(struct buffer *text, const struct record *record, struct frames *frames);
