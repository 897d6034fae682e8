/* The recorder's last stage: takes records in time order, unwinds their stacks, notes which files they hit, and writes
 * them. */
#pragma once

#include "data/writer.h"
#include "record/keeper.h"
#include "record/kernel-watch.h"
#include "record/summary.h"
#include "session/chains.h"

struct scribe {
	struct session session;
	struct chains chains;
	bool unwinds;	 /* stack copies are written as call chains */
	bool found_hole; /* since the recorder last cleared this */
	struct writer *writer;
	struct keeper *keeper; /* NULL when no build-ids are collected */
	struct summary *summary;
	struct kernel_watch kernel;
	struct buffer module_changes; /* records, in time order, that the samples have not caught up with */
	u64 first_time, last_time;
	bool all_build_ids; /* also of files with no samples */
};

/* Gives `written` the events of `sampled`, as they are once stack copies have been unwound, if they are to be. */
void scribe_describe_events(struct recording *written, const struct recording *sampled, bool unwinds);

/* The writer's recording comes from scribe_describe_events(). */
void scribe_init(struct scribe *scribe, const struct recording *sampled, struct writer *writer, struct keeper *keeper,
		 struct summary *summary);
void scribe_release(struct scribe *scribe);

/* Where to make records for scribe_take_made(). */
struct record_sink scribe_sink(const struct scribe *scribe, struct buffer *out, u64 time);
/* Takes a run of records that we made, and empties it. */
void scribe_take_made(struct scribe *scribe, struct buffer *records);
/* Looks for modules that have come or gone. `now` is on the records' clock. */
void scribe_check_kernel(struct scribe *scribe, u64 now);
/* May change the record in place. */
void scribe_take(struct scribe *scribe, const struct record *record);
/* Adds to the recording's features what has been learned from the records. */
void scribe_finish(struct scribe *scribe);
