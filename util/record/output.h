/* Where the recorder's records go: a file or a stream, one file after another, or memory until they are asked for. */
#pragma once

#include "record/history.h"
#include "record/recorder.h"
#include "record/scribe.h"

struct record_output {
	const struct record_options *options;
	struct destination destination;
	struct recording written;
	struct writer writer;
	struct rotation rotation;
	struct history history; /* its capacity is 0 without --overwrite */
	const struct sampler *sampler;
	struct scribe *scribe;
	u64 lost_before; /* the samples that earlier files have reported as lost */
	bool failed;	 /* and that has been said */
};

/* Call first, so that a bad name is refused before anything runs. Release it even after a failure. */
int record_output_open(struct record_output *output, const struct record_options *options);
/* Writes the header. The scribe need not be ready yet. */
int record_output_start(struct record_output *output, const struct sampler *sampler, struct scribe *scribe);
/* Call once the recording is sure to be wanted. */
int record_output_publish(struct record_output *output);
void record_output_release(struct record_output *output);

/* How many bytes may be pending before a flush. */
size_t record_output_batch(const struct record_output *output);
void record_output_flush(struct record_output *output);
/* Says why a write failed. Returns -1. */
int record_output_complain(struct record_output *output);

static inline bool record_output_is_broken(const struct record_output *output)
{
	return output->writer.failure || output->failed;
}

/* Finishes this file under a name of its own, and starts the next. */
void record_output_switch(struct record_output *output);
/* Finishes the last file, and fills in the summary's part about it. */
int record_output_finish(struct record_output *output);
