/*
 * Writes a recording as a file or a stream. After every flush the file is a valid recording of all that was
 * flushed, so nothing is lost when the writer dies.
 */
#pragma once

#include "base/options.h"
#include "data/destination.h"
#include "data/record.h"

#include <zstd.h>

option_setter writer_set_level;

/* clang-format off */
#define COMPRESSION_OPTION(level) \
	{'z', "compression-level", ARGUMENT_ATTACHED, "n", "compress with zstd, at level n (1)", writer_set_level, OPTION_TARGET(u64, level)}
/* clang-format on */

struct writer {
	struct destination *destination;
	struct recording *recording;
	struct file_header header;
	struct buffer pending; /* whole records; callers may append to it */
	struct buffer ahead;   /* more of them, which the next flush puts before the pending ones */
	struct buffer closing; /* those that end the recording, but that the reader of a file takes first */
	struct buffer packed;
	ZSTD_CStream *zstd;
	u64 size;	   /* bytes written */
	u64 unpacked_size; /* of the records that were compressed */
	int failure;	   /* errno of the write that failed; nothing is written after it */
};

/* Writes the header and the events. `level` is zstd's, or 0. The caller reports a failure. */
int writer_start(struct writer *writer, struct destination *destination, struct recording *recording, int level);

static inline void writer_add(struct writer *writer, const struct record_header *header)
{
	buffer_add(&writer->pending, header, header->size);
}

/* For a record from elsewhere, whose size may not be a multiple of 8. */
void writer_add_aligned(struct writer *writer, const struct record_header *header);
/* Writes a record and the payload that follows it, at once and without compression. */
void writer_write_plain(struct writer *writer, const void *bytes, size_t size);

/* Writes what is pending, if anything, as one round. */
int writer_flush(struct writer *writer);
/* Writes the rest, and the recording's features. */
int writer_finish(struct writer *writer);
void writer_release(struct writer *writer);
