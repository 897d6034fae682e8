#include "record/scribe.h"

#include "data/private.h"

#include <sys/uio.h>

void scribe_describe_events(struct recording *written, const struct recording *sampled, bool unwinds)
{
	recording_copy_events(written, sampled);
	vec_each (event, &written->events) {
		struct perf_event_attr *attr = &(*event)->attr;

		if (attr->branch_sample_type && !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
			recording_set_feature(written, FEATURE_BRANCH_STACK, NULL, 0);
		if (unwinds && event_copies_stacks(*event)) {
			attr->sample_type &= ~(u64)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
			attr->sample_regs_user = attr->sample_stack_user = 0;
			attr->exclude_callchain_user = false;
		}
	}
}

void scribe_init(struct scribe *scribe, const struct recording *sampled, struct writer *writer, struct keeper *keeper,
		 struct summary *summary)
{
	*scribe = (struct scribe){.writer = writer, .keeper = keeper, .summary = summary};
	scribe->unwinds =
		event_copies_stacks(sampled->events.at[0]) && !event_copies_stacks(writer->recording->events.at[0]);
	session_init(&scribe->session, sampled, &(struct symbol_options){0});
	scribe->session.dsos.open_held = keeper ? keeper_open : NULL;
	scribe->session.dsos.open_held_context = keeper;
	chains_init(&scribe->chains, sampled);
}

void scribe_release(struct scribe *scribe)
{
	buffer_release(&scribe->module_changes);
	kernel_watch_release(&scribe->kernel);
	chains_release(&scribe->chains);
	session_release(&scribe->session);
}

struct record_sink scribe_sink(const struct scribe *scribe, struct buffer *out, u64 time)
{
	return (struct record_sink){out, scribe->session.recording, time, !scribe->keeper};
}

void scribe_take_made(struct scribe *scribe, struct buffer *records)
{
	records_each (header, records->at, records->size) {
		session_apply(&scribe->session, &(struct record){.header = header});
		writer_add(scribe->writer, header);
	}
	records->size = 0;
}

static void mark_hit(struct scribe *scribe, struct dso *dso)
{
	if (likely(dso->hit))
		return;
	dso->hit = true;
	if (scribe->keeper)
		keeper_store(scribe->keeper, dso);
	if (dso->kind == DSO_MODULE && !dso->sections.count) {
		AUTO_BUFFER records = {0};
		struct record_sink sink = scribe_sink(scribe, &records, scribe->last_time);

		proc_records_for_sections(&sink, dso->path, dso->base, &dso->identity.build_id);
		scribe_take_made(scribe, &records);
	}
}

static void take_module_changes(struct scribe *scribe, u64 time)
{
	struct buffer *changes = &scribe->module_changes;
	AUTO_BUFFER due = {0};
	struct record record;

	records_each (header, changes->at, changes->size) {
		if (record_identify(scribe->session.recording, header, &record) && record.time > time)
			break;
		buffer_add(&due, header, header->size);
	}
	if (due.size)
		memmove(changes->at, changes->at + due.size, changes->size - due.size);
	changes->size -= due.size;
	scribe_take_made(scribe, &due);
}

void scribe_check_kernel(struct scribe *scribe, u64 now)
{
	struct record_sink sink = scribe_sink(scribe, &scribe->module_changes, now);

	kernel_watch_check(&scribe->kernel, &sink);
	take_module_changes(scribe, 0);
}

static const struct map *hit_address(struct scribe *scribe, const struct thread *thread, u16 cpumode, u64 address)
{
	const struct map *map = session_map(&scribe->session, thread, cpumode, address);

	if (map)
		mark_hit(scribe, map->dso);
	return map;
}

static void note_hits(struct scribe *scribe, const struct sample *sample, const struct thread *thread)
{
	u16 cpumode = sample->cpumode;
	u64 known_start = 0, known_size = 0;

	hit_address(scribe, thread, cpumode, sample->ip);
	if (sample->address)
		hit_address(scribe, thread, PERF_RECORD_MISC_USER, sample->address);
	for (u32 i = 0; i < sample->chain_length; i++) {
		u64 address = sample->chain[i];
		const struct map *map = NULL;

		if (is_context_marker(address))
			cpumode = cpumode_of_marker(address);
		else if (address - known_start >= known_size)
			map = hit_address(scribe, thread, cpumode, address);
		if (map) {
			known_start = map->start;
			known_size = map->end - map->start;
		}
	}
	for (u32 i = 0; i < sample->branch_count; i++) {
		hit_address(scribe, thread, cpumode_of_address(sample->branches[i].from), sample->branches[i].from);
		hit_address(scribe, thread, cpumode_of_address(sample->branches[i].to), sample->branches[i].to);
	}
}

/*
 * The kernel's copy stops at a page that was never touched, such as one in a large buffer. Reading a byte of each
 * such page maps it, at no cost in memory, and the samples that follow are whole.
 */
static void fill_hole(struct scribe *scribe, const struct sample *sample)
{
	enum { MOST_PAGES = 17 };
	const struct unwinder *unwinder = &scribe->chains.unwinder;
	u64 page = (u64)getpagesize(), address = unwinder->copy_end;
	struct iovec pages[MOST_PAGES];
	char bytes[MOST_PAGES];
	size_t count = 0;

	for (; address / page <= unwinder->missed_address / page && count < MOST_PAGES; address += page)
		pages[count++] = (struct iovec){(void *)(uintptr_t)address, 1};
	scribe->found_hole |= process_vm_readv(sample->tid, &(struct iovec){bytes, count}, 1, pages, count, 0) > 0;
}

static void take_sample(struct scribe *scribe, const struct record *record)
{
	struct sample sample;

	if (!sample_decode(record, &sample))
		return;

	const struct thread *thread = threads_get(&scribe->session.threads, sample.pid, sample.tid);
	struct sample completed = sample;

	/* Copies that are kept are unwound too, to learn which files a reader will need. */
	if (chains_complete(&scribe->chains, thread, &completed) == STACK_HOLE && sample.stack_size)
		fill_hole(scribe, &sample);
	scribe->first_time = scribe->first_time ? scribe->first_time : sample.time;
	scribe->last_time = MAX(scribe->last_time, sample.time);
	note_hits(scribe, &completed, thread);
	scribe->summary->samples++;
	if (scribe->unwinds)
		sample_rewrite(&scribe->writer->pending, record->header, &sample, &scribe->chains.joined, false);
	else
		writer_add(scribe->writer, record->header);
}

static void take_other(struct scribe *scribe, const struct record *record)
{
	const struct record_header *header = record->header;
	const struct private_tracking_lost *tracking = private_payload(header, PRIVATE_TRACKING_LOST);

	if (header->type == PERF_RECORD_LOST && record->event) {
		((struct lost_record *)header)->id = record->event->ids.at[0];
		scribe->summary->lost += ((const struct lost_record *)header)->lost;
	}
	scribe->summary->lost_tracking += tracking ? tracking->count : 0;
	scribe->summary->throttles += header->type == PERF_RECORD_THROTTLE;
	session_apply(&scribe->session, record);
	writer_add(scribe->writer, header);
}

void scribe_take(struct scribe *scribe, const struct record *record)
{
	loose_u64 *id = record->event ?
				record_id_field(scribe->session.recording, (struct record_header *)record->header) :
				NULL;

	if (unlikely(scribe->module_changes.size))
		take_module_changes(scribe, record->time);
	/* The file lists only that id: see add_counter() in sampler.c. */
	if (id)
		*id = record->event->ids.at[0];
	if (record->header->type == PERF_RECORD_SAMPLE)
		take_sample(scribe, record);
	else
		take_other(scribe, record);
}

void scribe_finish(struct scribe *scribe)
{
	struct recording *recording = scribe->writer->recording;
	const struct dso *kernel = scribe->session.dsos.kernel;
	const u64 times[] = {scribe->first_time, scribe->last_time};

	memcpy(scribe->summary->stacks, scribe->chains.outcomes, sizeof(scribe->summary->stacks));
	scribe->summary->kernel_hidden = kernel && kernel->hit && !kernel->base;
	recording_set_feature(recording, FEATURE_SAMPLE_TIME, times, sizeof(times));
	vec_each (each, &scribe->session.dsos.all) {
		struct dso *dso = *each;

		if (scribe->all_build_ids)
			mark_hit(scribe, dso);
		if (dso->hit && dso->identity.build_id.size && scribe->keeper)
			vec_push(&recording->build_ids,
				 {dso->kind == DSO_VDSO && dso->size ? "[vdso32]" : dso->path, dso->identity.build_id,
				  dso->level == 'k' ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER});
	}
}
