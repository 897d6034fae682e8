#include "session/replay.h"

#include "base/clock.h"
#include "base/error.h"
#include "data/private.h"
#include "symbol/kernel-files.h"

struct replay *replay_open(const struct replay_options *options)
{
	messages_set_verbosity(verbosity_from(options->quiet, options->verbose));
	if (!options->is_live)
		memory_prefer_huge_pages();
	if (symbol_options_check(&options->symbols))
		return NULL;

	struct replay *replay = NEW(struct replay);
	struct symbol_options symbols = options->symbols;

	replay->reader = reader_open(&options->input, &replay->progress);
	if (!replay->reader) {
		free(replay);
		return NULL;
	}
	replay->recording = reader_recording(replay->reader);
	symbols.may_download = true;
	session_init(&replay->session, replay->recording, &symbols);
	frames_init(&replay->frames, &replay->session);
	traces_init(&replay->traces, &replay->frames);
	if (filter_init(&replay->filter, &options->filter, replay->recording)) {
		replay_free(replay);
		return NULL;
	}
	return replay;
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	table_release(&replay->counters);
	deferred_chains_release(&replay->deferred);
	filter_release(&replay->filter);
	traces_release(&replay->traces);
	frames_release(&replay->frames);
	session_release(&replay->session);
	reader_free(replay->reader);
	free(replay);
}

/* Each counter that has moved since the last sample gives a sample whose period is the difference. */
static bool next_of_group(struct replay *replay, struct replay_item *item)
{
	const struct sample *sample = &replay->group.sample;

	while (replay->next_counter < sample->counter_count) {
		struct counter_value counter = sample_counter(sample, replay->next_counter++);
		struct event *event = counter.id ? recording_find_event(replay->recording, counter.id) : sample->event;
		/* An inherited event counts each thread by itself, under one id. */
		u64 *last =
			&table_get(&replay->counters, {counter.id, sample->event->attr.inherit ? (u32)sample->tid : 0})
				 ->value;
		u64 period = counter.value - (counter.value >= *last ? *last : 0);

		*last = counter.value;
		if (event && period) {
			*item = replay->group;
			item->sample.event = event;
			item->sample.period = period;
			return true;
		}
	}
	return false;
}

static void take_other(struct replay *replay, struct replay_item *item)
{
	const struct record_header *header = item->record->header;
	const struct private_tracking_lost *tracking = private_payload(header, PRIVATE_TRACKING_LOST);

	sample_decode_trailer(item->record, &item->sample);
	item->thread = NULL;
	if (header->type == RECORD_CALLCHAIN_DEFERRED)
		deferred_release_thread(&replay->deferred, item->sample.tid, header);
	else if (header->type == PERF_RECORD_EXIT)
		deferred_release_thread(&replay->deferred, ((const struct task_record *)header)->tid, NULL);
	else if (header->type == PERF_RECORD_LOST)
		replay->lost_in_rings += ((const struct lost_record *)header)->lost;
	else if (header->type == PERF_RECORD_LOST_SAMPLES)
		replay->lost_reported += ((const struct lost_samples_record *)header)->lost;
	else if (tracking)
		replay->lost_tracking += tracking->count;
	if (!session_apply(&replay->session, item->record))
		reader_reject(replay->reader, item->record);
}

static const struct record *next_record(struct replay *replay, bool *held_before)
{
	const struct record *record =
		unlikely(replay->deferred.released.count) ? deferred_pop(&replay->deferred) : NULL;

	*held_before = record;
	if (record || replay->ended)
		return record;
	record = reader_next(replay->reader);
	if (likely(record))
		return record;
	replay->ended = *held_before = true;
	deferred_release_all(&replay->deferred);
	return deferred_pop(&replay->deferred);
}

/* By the first sample, any recording has said which kernel it is of. */
static bool kernel_fits(struct replay *replay)
{
	struct dso *kernel = replay->session.dsos.kernel;

	replay->checked_kernel = true;
	replay->refused = kernel && kernel_file_check_given(kernel);
	return !replay->refused;
}

bool replay_next(struct replay *replay, struct replay_item *item)
{
	struct sample *sample = &item->sample;
	bool held_before;

	while (likely(!replay->group.sample.counter_count) || !next_of_group(replay, item)) {
		item->record = next_record(replay, &held_before);
		if (unlikely(!item->record))
			return false;
		if (unlikely(item->record->header->type != PERF_RECORD_SAMPLE)) {
			take_other(replay, item);
			break;
		}
		if (unlikely(!replay->checked_kernel) && !kernel_fits(replay))
			return false;
		if (unlikely(!sample_decode(item->record, sample))) {
			reader_reject(replay->reader, item->record);
			continue;
		}
		if (unlikely(sample_is_deferred(sample) && !held_before)) {
			deferred_hold(&replay->deferred, item->record, sample);
			continue;
		}
		item->thread = session_thread_of(&replay->session, sample);
		if (likely(!sample->counter_count))
			break;
		replay->group = *item;
		replay->next_counter = 0;
	}
	return true;
}

void replay_find_hits(struct replay *replay)
{
	AUTO_VEC u32_vec chain = {0};

	replay->frames.skips_names = true;
	for (struct replay_item item; replay_next(replay, &item);) {
		if (item.thread) {
			frames_at(&replay->frames, item.thread, item.sample.cpumode, item.sample.ip);
			frames_of_chain(&replay->frames, item.thread, &item.sample, SIZE_MAX, &chain);
			traces_find_frames(&replay->traces, &item.sample);
		}
	}
}

u64 replay_lost_samples(const struct replay *replay)
{
	/* A recorder that can read the kernel's own count ends with that total, which includes the rings' reports. */
	if (replay->recording->events.at[0]->attr.read_format & FORMAT_LOST)
		return MAX(replay->lost_in_rings, replay->lost_reported);
	return replay->lost_in_rings + replay->lost_reported;
}

/* Whether no event is sampled at a rate that could be raised. */
static bool samples_every_hit(const struct recording *recording)
{
	vec_each (event, &recording->events)
		if (!event_is_dummy(*event) && ((*event)->attr.freq || (*event)->attr.sample_period > 1))
			return false;
	return true;
}

char *replay_explain_no_samples(const struct replay *replay)
{
	const struct filter *filter = &replay->filter;
	struct buffer text = {0};
	struct time_range whole;

	buffer_add_format(&text, "%s has no samples%s%s", reader_name(replay->reader),
			  filter->times.count ? " at that time" : "", filter->cpus.count ? " on those CPUs" : "");
	if (filter->times.count && recorded_time_range(replay->recording, &whole)) {
		buffer_add_string(&text, "; its samples run from ");
		buffer_add_seconds(&text, whole.first, 0, false);
		buffer_add_string(&text, " to ");
		buffer_add_seconds(&text, whole.last, 0, false);
		buffer_add_string(&text, " seconds, and --time also takes a share, as in 0%-10%");
	} else if (filter->times.count || filter->cpus.count) {
		buffer_add_string(&text, "; 'perf script' shows those that it has");
	} else if (samples_every_hit(replay->recording)) {
		buffer_add_string(&text, ": no event fired while it was recorded; check the event and any --filter, or "
					 "record the whole machine with -a");
	} else {
		buffer_add_string(&text, "; record for longer, or at a higher rate with -F");
	}
	return buffer_string(&text);
}

int replay_finish(struct replay *replay)
{
	if (replay->refused)
		return -1;

	const char *name = reader_name(replay->reader);
	int status = reader_finish(replay->reader);
	u64 lost = replay_lost_samples(replay);

	if (lost)
		warning("%" PRIu64 " samples were lost while %s was recorded; record with a larger -m or a lower rate",
			lost, name);
	if (replay->lost_tracking)
		warning("%" PRIu64
			" records of mappings and tasks were lost while %s was recorded, so some samples may be "
			"unnamed or put down to an earlier program; record again on a quieter machine",
			replay->lost_tracking, name);
	vec_each (event, &replay->recording->events)
		if (event_is_waits(*event) && (*event)->attr.exclude_kernel)
			warning("%s was recorded without permission for kernel events, so its short waits have no "
				"stacks; record as root, or with kernel.perf_event_paranoid at 1",
				name);
	return dsos_explain_missing_names(&replay->session.dsos, replay->frames.details & WITH_LINES) | status;
}
