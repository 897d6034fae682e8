/* The line of each count: for people, with separators (-x), or as JSON (-j). */
#pragma once

#include "base/buffer.h"
#include "stat/counts.h"

/* With -I, each line starts with `time`, in nanoseconds. */
void count_lines_add(struct buffer *out, const struct counts *counts, u64 time);
/* The titles of an interval's columns. */
void count_titles_add(struct buffer *out, enum split split);
