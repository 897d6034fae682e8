#include "session/transcriber.h"

#include "data/deferred.h"

void transcriber_describe_events(struct recording *written, const struct recording *sampled, bool unwinds)
{
	recording_copy_events(written, sampled);
	vec_each (event, &written->events) {
		struct perf_event_attr *attr = &(*event)->attr;

		if (attr->branch_sample_type && !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
			recording_set_feature(written, FEATURE_BRANCH_STACK, NULL, 0);
		if (unwinds && event_needs_unwinding(*event))
			attr_drop_user_dump(attr);
	}
}

static void first_hit(void *context, const struct first_hit *hit)
{
	struct transcriber *transcriber = context;

	if (transcriber->options.on_hit)
		transcriber->options.on_hit(transcriber->options.context, hit->dso);
	if (transcriber->options.embedding)
		embedder_declare(&transcriber->embedder, hit, transcriber->last_time);
}

void transcriber_init(struct transcriber *transcriber, const struct transcriber_options *options,
		      struct session *session, struct writer *writer)
{
	*transcriber = (struct transcriber){*options, session, writer};
	transcriber->options.finds_hits |= options->embedding != EMBED_NOTHING;
	transcriber->embedder = (struct embedder){&transcriber->frames, writer, options->embedding == EMBED_GENERATED};
	frames_init(&transcriber->frames, session);
	traces_init(&transcriber->traces, &transcriber->frames);
	transcriber->frames.on_first_hit = first_hit;
	transcriber->frames.on_first_hit_context = transcriber;
	transcriber->frames.skips_names = options->embedding != EMBED_ALL;
}

void transcriber_release(struct transcriber *transcriber)
{
	embedder_release(&transcriber->embedder);
	traces_release(&transcriber->traces);
	frames_release(&transcriber->frames);
	vec_release(&transcriber->chain);
	vec_release(&transcriber->last_chain);
	vec_release(&transcriber->own_periods);
}

void transcriber_restart(struct transcriber *transcriber)
{
	struct embedder *embedder = &transcriber->embedder;

	embedder_release(embedder);
	*embedder = (struct embedder){embedder->frames, embedder->writer, embedder->only_generated};
	frames_forget_hits(&transcriber->frames);
	table_release(&transcriber->frames.table);
	vec_release(&transcriber->own_periods);
	transcriber->total_period = transcriber->samples = transcriber->first_time = 0;
}

/* Only new frames matter here, and the outer part of a chain is mostly that of the one before. */
static size_t frames_to_look_at(struct transcriber *transcriber, const struct thread *thread,
				const struct sample *sample)
{
	const u32 version[] = {thread->process->names_version, transcriber->session->kernel_version,
			       transcriber->frames.forgettings};
	u64_vec *last = &transcriber->last_chain;
	size_t fresh = sample->chain_length;

	if (memcmp(version, transcriber->last_version, sizeof(version)) != 0)
		last->count = 0;
	memcpy(transcriber->last_version, version, sizeof(version));
	for (; fresh && last->count && sample->chain[fresh - 1] == *vec_last(last); fresh--)
		last->count--;
	last->count = 0;
	vec_append(last, sample->chain, sample->chain_length);
	/* What kind of frame an address makes depends on the one before it. */
	return fresh + 1;
}

static void find_frames(struct transcriber *transcriber, const struct thread *thread, const struct sample *sample)
{
	struct frames *frames = &transcriber->frames;

	frames_of_plain_chain(frames, thread, sample, frames_to_look_at(transcriber, thread, sample),
			      &transcriber->chain);
	for (u32 i = 0; i < sample->branch_count; i++) {
		frames_at(frames, thread, cpumode_of_address(sample->branches[i].from), sample->branches[i].from);
		frames_at(frames, thread, cpumode_of_address(sample->branches[i].to), sample->branches[i].to);
	}
	if (sample->raw_size)
		traces_find_frames(&transcriber->traces, sample);
	/* Only its file matters here: each data address would be a frame of its own. */
	if (sample->address)
		frames_mark_hit(frames, thread, PERF_RECORD_MISC_USER, sample->address);
	if (transcriber->options.embedding)
		embedder_take_frames(&transcriber->embedder);
}

enum stack_outcome transcriber_take_sample(struct transcriber *transcriber, const struct record *record,
					   const struct sample *sample)
{
	const struct thread *thread = session_thread_of(transcriber->session, sample);
	bool unwinds = event_needs_unwinding(sample->event) &&
		       !event_needs_unwinding(transcriber->writer->recording->events.at[sample->event->index]);
	struct sample completed = *sample;
	enum stack_outcome outcome = STACK_WHOLE;

	transcriber->first_time = transcriber->samples++ ? transcriber->first_time : sample->time;
	transcriber->last_time = sample->time;
	/* Copies that are kept are unwound too, to learn which files a reader will need. */
	if (unwinds || transcriber->options.finds_hits)
		outcome = chains_complete(&transcriber->frames.chains, thread, &completed);
	if (transcriber->options.finds_hits) {
		u32 frame = frames_at(&transcriber->frames, thread, sample->cpumode, sample->ip);

		vec_grow_zeroed(&transcriber->own_periods, frame + 1);
		transcriber->own_periods.at[frame] += sample->period;
		transcriber->total_period += is_mark(sample->ip) ? 0 : sample->period;
		completed.chain_length -= sample_is_deferred(&completed) ? 2 : 0;
		find_frames(transcriber, thread, &completed);
	}
	if (unwinds)
		sample_rewrite(&transcriber->writer->pending, record->header, sample,
			       &transcriber->frames.chains.joined, false);
	else
		writer_add(transcriber->writer, record->header);
	return outcome;
}

void transcriber_note(struct transcriber *transcriber, const struct record *record)
{
	struct cursor body = record_body(record->header);
	struct sample sample;

	if (record->header->type != RECORD_CALLCHAIN_DEFERRED || !transcriber->options.finds_hits)
		return;
	sample_decode_trailer(record, &sample);
	cursor_u64(&body);

	u64 length = cursor_u64(&body);

	sample.chain = cursor_take_array(&body, length, sizeof(u64));
	sample.chain_length = sample.chain ? (u32)length : 0;
	sample.cpumode = PERF_RECORD_MISC_USER;
	find_frames(transcriber, session_thread_of(transcriber->session, &sample), &sample);
}

void transcriber_flush(struct transcriber *transcriber)
{
	embedder_flush(&transcriber->embedder, false);
	writer_flush(transcriber->writer);
}

void transcriber_finish(struct transcriber *transcriber)
{
	const u64 times[] = {transcriber->first_time, transcriber->last_time};

	embedder_flush(&transcriber->embedder, false);
	embedder_flush(&transcriber->embedder, true);
	recording_set_feature(transcriber->writer->recording, FEATURE_SAMPLE_TIME, times, sizeof(times));
}

void transcriber_mark_unnamed_code(struct transcriber *transcriber)
{
	AUTO_VEC u64_vec unnamed = {0};

	vec_grow_zeroed(&unnamed, transcriber->session->dsos.all.count);
	vec_each (id, &transcriber->embedder.unplaced)
		if (*id < transcriber->own_periods.count)
			unnamed.at[transcriber->frames.table.at[*id].dso->id] += transcriber->own_periods.at[*id];
	vec_each (dso, &transcriber->session->dsos.all)
		(*dso)->lacks_names = unnamed.at[(*dso)->id] > transcriber->total_period / 100;
}
