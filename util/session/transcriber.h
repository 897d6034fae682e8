/*
 * The stage before a writer, shared by record, inject and export: takes records in time order, learns which dsos the
 * samples hit, and may unwind their stacks and embed their names.
 */
#pragma once

#include "session/embedder.h"
#include "session/traces.h"

enum embedding { EMBED_NOTHING, EMBED_GENERATED, EMBED_ALL };

struct transcriber_options {
	enum embedding embedding;
	bool finds_hits; /* implied by embedding */
	/* Called before the first sample in a dso is written, and before its names are read. */
	void (*on_hit)(void *context, struct dso *dso);
	void *context;
};

struct transcriber {
	struct transcriber_options options;
	struct session *session;
	struct writer *writer;
	struct frames frames;
	struct traces traces;
	struct embedder embedder;
	u32_vec chain;
	u64_vec last_chain;
	u32 last_version[3]; /* what the meaning of its addresses depends on */
	u64_vec own_periods; /* by frame: of the samples that were right there */
	u64 total_period, samples;
	u64 first_time, last_time;
};

/* Gives `written` the events of `sampled`, as they are once stack copies have been unwound, if they are to be. */
void transcriber_describe_events(struct recording *written, const struct recording *sampled, bool unwinds);

/* The writer's recording comes from transcriber_describe_events(), given the session's. */
void transcriber_init(struct transcriber *transcriber, const struct transcriber_options *options,
		      struct session *session, struct writer *writer);
void transcriber_release(struct transcriber *transcriber);

/* For when the writer has started another file, which needs all its names again. */
void transcriber_restart(struct transcriber *transcriber);

/* Takes a decoded sample, and says how its stack ended if it was unwound. */
enum stack_outcome transcriber_take_sample(struct transcriber *transcriber, const struct record *record,
					   const struct sample *sample);
/* Takes any other record, without writing it. */
void transcriber_note(struct transcriber *transcriber, const struct record *record);

void transcriber_flush(struct transcriber *transcriber);
/* Adds the last names, and the times of the first and last sample, for writer_finish(). */
void transcriber_finish(struct transcriber *transcriber);

/* The dsos of generated code in which more than a hundredth of all samples have no name. */
void transcriber_mark_unnamed_code(struct transcriber *transcriber);
