/* Cuts one file's bytes into records, expanding compressed ones. The reader's lower half. */
#pragma once

#include "data/order.h"

#include <zstd.h>

/* Bytes on their way to becoming records. */
struct lane {
	struct block *block;
	size_t taken; /* of the block's bytes */
	u64 skip;     /* bytes of a payload that follows a record, still to be passed over */
};

enum stream_state {
	STREAM_READING,
	STREAM_ENDED,
	STREAM_CUT,	/* the input ended inside a record, or before `end` */
	STREAM_DAMAGED, /* a record's size or a compressed payload is impossible */
	STREAM_SWOLLEN, /* it expands to more than most_expanded() */
	STREAM_FAILED,	/* see `failure` */
};

/* If it is set, `wait` is called before each read. It returns false to end the stream there. */
struct read_gate {
	bool (*wait)(void *context, int fd);
	void *context;
};

struct stream {
	int fd;
	struct read_gate gate;
	bool foreign;
	enum stream_state state;
	int failure;	   /* an errno value */
	u64 offset;	   /* in the file, of the next record */
	u64 record_offset; /* of the last one, or of the compressed record that it came from */
	u64 read_offset, end;
	struct order *order; /* takes the blocks that are used up */
	struct lane plain, expanded;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	bool expanding;
	u64 packed_bytes, expanded_bytes; /* so far; the latter without the bulk of large samples */
	struct buffer *payload;		  /* if set, gets the bytes that are skipped */
	struct lane *current;		  /* the lane of the last record */
};

/* Takes over `fd`, which is at `offset`. */
void stream_init(struct stream *stream, int fd, u64 offset, u64 end, struct order *order);
void stream_release(struct stream *stream);

/* The next record that is in memory already, with its header in host order; or NULL. */
struct record_header *stream_next(struct stream *stream);
/* Brings more bytes in. */
void stream_fill(struct stream *stream);
/* Makes the records in this payload of the last record come next. */
void stream_expand(struct stream *stream, const void *packed, size_t size);
/* Passes over the bytes that follow the last record, saving them if `into` is set. */
void stream_skip(struct stream *stream, u64 size, struct buffer *into);
