/* Reads a recording in any of its forms (file, stream, folder; compressed or not) as records in time order. */
#pragma once

#include "base/progress.h"
#include "data/header.h"
#include "data/record.h"
#include "data/stream.h"

struct input_options {
	const char *path;  /* "-" is standard input; NULL is perf.data, or standard input if that is a pipe */
	bool keeps_traces; /* an AUXTRACE record is followed in memory by its payload, as in the file */
	bool force;	   /* read a file that belongs to another user */
	struct read_gate gate;
};

struct reader;

/* NULL after an error. On return the recording's events are known, even in a stream. */
struct reader *reader_open(const struct input_options *options, struct progress *progress);
void reader_free(struct reader *reader);

struct recording *reader_recording(struct reader *reader);
const struct file_layout *reader_layout(const struct reader *reader);
/* An error if writing to `path` would replace what is being read. */
int reader_check_output(const struct reader *reader, const char *path);
/* Whether we wrote it, rather than upstream. */
bool reader_is_ours(const struct reader *reader);
/* For messages. */
const char *reader_name(const struct reader *reader);

/*
 * The next record, valid until the next call; NULL at the end. Records are in host byte order and have passed
 * record_identify(). Those that describe the recording have been applied to it already.
 */
const struct record *reader_next(struct reader *reader);
/* Whether reader_next() would have to wait for a stream's writer. */
bool reader_would_block(const struct reader *reader);
/* For a record whose contents turn out to be impossible. */
void reader_reject(struct reader *reader, const struct record *record);

/* Says what was missing or damaged in the part that was read. -1 for damage; a cut is only a warning. */
int reader_finish(struct reader *reader);
