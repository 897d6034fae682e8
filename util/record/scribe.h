/* The recorder's side of the transcriber: what only a live recording needs as its records go by. */
#pragma once

#include "record/jit-watch.h"
#include "record/keeper.h"
#include "record/kernel-watch.h"
#include "record/summary.h"
#include "record/waits.h"
#include "session/transcriber.h"

struct scribe_setup {
	const struct sampler *sampler;
	struct writer *writer;
	struct keeper *keeper; /* NULL when no build-ids are collected */
	struct jit_watch *jit;
	struct summary *summary;
	bool embeds;
	bool all_build_ids; /* also of files with no samples */
};

struct scribe {
	struct scribe_setup setup;
	struct session session;
	struct transcriber transcriber;
	struct waits waits;
	struct kernel_watch kernel;
	struct buffer module_changes; /* records, in time order, that the samples have not caught up with */
	size_t dsos_checked;	      /* for being external modules */
	bool found_hole;	      /* since the recorder last cleared this */
};

void scribe_init(struct scribe *scribe, const struct scribe_setup *setup);
void scribe_release(struct scribe *scribe);

/* Where to make records for scribe_take_made(). */
struct record_sink scribe_sink(const struct scribe *scribe, struct buffer *out, u64 time);
/* Takes a run of records that we made, and empties it. */
void scribe_take_made(struct scribe *scribe, struct buffer *records);
/* These look for modules that have come or gone, and for new JIT code. `now` is on the records' clock. */
void scribe_check_kernel(struct scribe *scribe, u64 now);
void scribe_check_jit(struct scribe *scribe, u64 now);
/* May change the record in place. */
void scribe_take(struct scribe *scribe, const struct record *record);
/* Adds to the recording and the summary what has been learned from the records of one file. */
void scribe_finish(struct scribe *scribe);
