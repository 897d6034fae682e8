#include "record/scribe.h"

#include "base/file.h"
#include "data/private.h"

#include <sys/uio.h>

static void write_sections(struct scribe *scribe, const struct dso *module)
{
	AUTO_BUFFER records = {0};
	struct record_sink sink = scribe_sink(scribe, &records, scribe->transcriber.last_time);

	if (!module->sections.count)
		proc_records_for_sections(&sink, module->path, module->base, &module->identity.build_id);
	scribe_take_made(scribe, &records);
}

/* One that was built outside the kernel's tree is apt to be unloaded as soon as its test is over. */
static bool is_external_module(const struct dso *dso)
{
	if (dso->kind != DSO_MODULE || dso->short_name[0] != '[')
		return false;

	AUTO_FREE char *taint =
		read_line("/sys/module/%.*s/taint", (int)strcspn(dso->short_name + 1, "]"), dso->short_name + 1);

	return taint && strchr(taint, 'O');
}

static void keep(void *context, struct dso *dso)
{
	struct scribe *scribe = context;
	const struct dsos *dsos = &scribe->session.dsos;
	/* Its names are about to be read, from the list that the keeper is fetching. */
	bool waits = scribe->setup.embeds && (dso->kind == DSO_KERNEL || dso->kind == DSO_MODULE);

	if (scribe->setup.keeper)
		keeper_store(scribe->setup.keeper, dso);
	if (dso->kind == DSO_MODULE)
		write_sections(scribe, dso);
	for (; waits && scribe->dsos_checked < dsos->all.count; scribe->dsos_checked++)
		if (is_external_module(dsos->all.at[scribe->dsos_checked]))
			write_sections(scribe, dsos->all.at[scribe->dsos_checked]);
	if (waits)
		keeper_wait(scribe->setup.keeper, dso);
}

void scribe_init(struct scribe *scribe, const struct scribe_setup *setup)
{
	*scribe = (struct scribe){*setup, .waits = {setup->sampler, &scribe->transcriber, &setup->summary->waits}};
	session_init(&scribe->session, setup->sampler->recording, &(struct symbol_options){0});
	scribe->session.dsos.open_held = setup->keeper ? keeper_open : NULL;
	scribe->session.dsos.open_held_context = setup->keeper;
	transcriber_init(&scribe->transcriber,
			 &(struct transcriber_options){setup->embeds ? EMBED_ALL : EMBED_NOTHING, true, keep, scribe},
			 &scribe->session, setup->writer);
}

void scribe_release(struct scribe *scribe)
{
	buffer_release(&scribe->module_changes);
	waits_release(&scribe->waits);
	kernel_watch_release(&scribe->kernel);
	transcriber_release(&scribe->transcriber);
	session_release(&scribe->session);
}

struct record_sink scribe_sink(const struct scribe *scribe, struct buffer *out, u64 time)
{
	return (struct record_sink){out, scribe->session.recording, time, !scribe->setup.keeper};
}

void scribe_take_made(struct scribe *scribe, struct buffer *records)
{
	struct record record;

	records_each (header, records->at, records->size) {
		if (record_identify(scribe->session.recording, header, &record))
			session_apply(&scribe->session, &record);
		writer_add(scribe->setup.writer, header);
	}
	records->size = 0;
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

void scribe_check_jit(struct scribe *scribe, u64 now)
{
	if (scribe->setup.embeds)
		scribe->transcriber.embedder.logs_grew |= jit_watch_poll(scribe->setup.jit, &scribe->session, now);
}

/*
 * The kernel's copy stops at a page that was never touched, such as one in a large buffer. Reading a byte of each
 * such page maps it, at no cost in memory, and the samples that follow are whole.
 */
static void fill_hole(struct scribe *scribe, const struct sample *sample)
{
	enum { MOST_PAGES = 17 };
	const struct unwinder *unwinder = &scribe->transcriber.frames.chains.unwinder;
	u64 page = (u64)getpagesize(), address = unwinder->copy_end;
	struct iovec pages[MOST_PAGES];
	char bytes[MOST_PAGES];
	size_t count = 0;

	for (; address / page <= unwinder->missed_address / page && count < MOST_PAGES; address += page)
		pages[count++] = (struct iovec){(void *)(uintptr_t)address, 1};
	scribe->found_hole |= process_vm_readv(sample->tid, &(struct iovec){bytes, count}, 1, pages, count, 0) > 0;
}

static void take_other(struct scribe *scribe, const struct record *record)
{
	const struct record_header *header = record->header;
	const struct private_tracking_lost *tracking = private_payload(header, PRIVATE_TRACKING_LOST);
	struct summary *summary = scribe->setup.summary;
	u32 generated_before = scribe->session.jit_changes;

	if (scribe->setup.sampler->waits && record->event == scribe->setup.sampler->waits) {
		waits_take(&scribe->waits, record);
		/* A stack that is lost costs no wait. */
		if (scribe->setup.sampler->sampling.switches && header->type != PERF_RECORD_LOST)
			writer_add(scribe->setup.writer, header);
		return;
	}
	if (header->type == PERF_RECORD_LOST && record->event) {
		((struct lost_record *)header)->id = record->event->ids.at[0];
		summary->lost += ((const struct lost_record *)header)->lost;
	}
	summary->lost_tracking += tracking ? tracking->count : 0;
	summary->throttles += header->type == PERF_RECORD_THROTTLE;
	session_apply(&scribe->session, record);
	writer_add(scribe->setup.writer, header);
	if (scribe->setup.sampler->waits)
		waits_take(&scribe->waits, record);
	if (scribe->session.jit_changes != generated_before)
		scribe_check_jit(scribe, 0);
}

static void take_sample(struct scribe *scribe, const struct record *record, const struct sample *sample)
{
	/* An idle CPU's time is already counted, as the waits of the threads that might have run. */
	if (scribe->setup.sampler->waits && !sample->tid && sample->event->attr.type == PERF_TYPE_SOFTWARE)
		return;

	enum stack_outcome outcome = record->event == scribe->setup.sampler->waits ?
					     waits_take_stack(&scribe->waits, sample) :
					     transcriber_take_sample(&scribe->transcriber, record, sample);

	if (outcome == STACK_HOLE && sample->stack_size)
		fill_hole(scribe, sample);
}

void scribe_take(struct scribe *scribe, const struct record *record)
{
	loose_u64 *id = record->event ?
				record_id_field(scribe->session.recording, (struct record_header *)record->header) :
				NULL;
	struct sample sample;

	if (unlikely(scribe->module_changes.size))
		take_module_changes(scribe, record->time);
	/* The file lists only that id: see add_counter() in sampler.c. */
	if (id)
		*id = record->event->ids.at[0];
	if (record->header->type != PERF_RECORD_SAMPLE)
		take_other(scribe, record);
	else if (sample_decode(record, &sample))
		take_sample(scribe, record, &sample);
}

void scribe_finish(struct scribe *scribe)
{
	const struct dso *kernel = scribe->session.dsos.kernel;
	struct summary *summary = scribe->setup.summary;

	scribe_check_jit(scribe, 0);
	transcriber_finish(&scribe->transcriber);
	transcriber_mark_unnamed_code(&scribe->transcriber);
	memcpy(summary->stacks, scribe->transcriber.frames.chains.outcomes, sizeof(summary->stacks));
	summary->samples += scribe->transcriber.samples;
	summary->kernel_hidden |= kernel && kernel->hit && !kernel->base;
	vec_each (each, &scribe->session.dsos.all) {
		struct dso *dso = *each;

		if (dso->jit && dso->lacks_names)
			summary->unnamed_code = dso->jit;
		if (dso->jit && dso->problem)
			summary->jit_problem = dso->problem;
		if (!scribe->setup.keeper || (!dso->hit && !scribe->setup.all_build_ids))
			continue;
		keeper_store(scribe->setup.keeper, dso);
		if (dso->identity.build_id.size)
			vec_push(&scribe->setup.writer->recording->build_ids,
				 dso_build_id_entry(dso, dso->identity.build_id));
	}
}
