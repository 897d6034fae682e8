/*
 * libtraceevent takes microseconds to print a sample. So a print format is cut into pieces of one conversion each: a
 * plain number or string is copied from the sample, and what the library makes of any other is remembered by the bytes
 * that it depends on.
 */
#pragma once

#include "base/intern.h"
#include "data/trace-parser.h"

/* Zero-initialise. */
struct trace_pieces {
	const char *lead; /* the text before the first conversion */
	VEC(struct piece) pieces;
	struct arena arena;
};

/* `text` is what `whole` was parsed from. False if it cannot be cut; release the pieces either way. */
bool trace_pieces_cut(struct trace_pieces *pieces, struct tep_event *whole, const char *text,
		      const struct trace_parser *parser);
void trace_pieces_release(struct trace_pieces *pieces);

/* The record's data must be followed by 128 KiB of zeros. `generation` changes whenever functions' names may have. */
void trace_pieces_print(struct trace_pieces *pieces, struct trace_seq *scratch, struct tep_record *record,
			u32 generation, struct buffer *out);
/* By the library alone. The text is in `scratch`. */
const char *trace_print_whole(const struct tep_event *event, struct trace_seq *scratch, struct tep_record *record);
