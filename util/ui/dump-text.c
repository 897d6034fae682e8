#include "ui/dump-text.h"

#include "base/text.h"
#include "ui/record-text.h"

enum { BYTES_PER_LINE = 16 };

struct event_counts {
	u64 samples, lost;
};

struct counts {
	u64 total, by_type[RECORD_TYPES];
	VEC(struct event_counts) by_event;
};

static void add_bytes(struct buffer *text, const u8 *bytes, size_t size)
{
	buffer_add_format(text, ".\n. ... raw event: size %zu bytes\n", size);
	for (size_t line = 0; line < size; line += BYTES_PER_LINE) {
		size_t count = MIN(size - line, BYTES_PER_LINE);

		buffer_add_string(text, ".  ");
		buffer_add_hex(text, line, 4, '0');
		buffer_add_string(text, ": ");
		for (size_t i = 0; i < count; i++) {
			const char pair[] = {' ', "0123456789abcdef"[bytes[line + i] >> 4],
					     "0123456789abcdef"[bytes[line + i] & 15]};

			buffer_add(text, pair, sizeof(pair));
		}
		buffer_add_repeated(text, ' ', 2 + 3 * (ptrdiff_t)(BYTES_PER_LINE - count));
		for (size_t i = line; i < line + count; i++)
			buffer_add_char(text, (char)(bytes[i] >= ' ' && bytes[i] < 0x7f ? bytes[i] : '.'));
		buffer_add_char(text, '\n');
	}
	buffer_add_char(text, '\n');
}

static void add_sample(struct buffer *text, struct session *session, const struct sample *sample)
{
	const struct thread *thread = threads_get(&session->threads, sample->pid, sample->tid);
	const struct map *map = session_map(session, thread, sample->cpumode, sample->ip);
	u64 type = sample->event->attr.sample_type;

	buffer_add_format(text,
			  "PERF_RECORD_SAMPLE(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64 " addr: %#" PRIx64 "\n",
			  sample->misc, sample->pid, sample->tid, sample->ip, sample->period, sample->address);
	if (type & PERF_SAMPLE_CALLCHAIN)
		buffer_add_format(text, "... FP chain: nr:%u\n", sample->chain_length);
	for (u32 i = 0; i < sample->chain_length; i++)
		buffer_add_format(text, "..... %2u: %016" PRIx64 "\n", i, sample->chain[i]);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		buffer_add_format(text, "... branch stack: nr:%u\n", sample->branch_count);
	for (u32 i = 0; i < sample->branch_count; i++)
		buffer_add_format(text, "..... %2u: %016" PRIx64 " -> %016" PRIx64 " %u cycles %c\n", i,
				  sample->branches[i].from, sample->branches[i].to, branch_cycles(&sample->branches[i]),
				  branch_prediction(&sample->branches[i]));
	if (type & PERF_SAMPLE_STACK_USER)
		buffer_add_format(text, "... ustack: size %u\n", sample->stack_size);
	if (type & PERF_SAMPLE_DATA_SRC)
		buffer_add_format(text, " . data_src: %#" PRIx64 "\n", sample->data_source);
	buffer_add_format(text, " ... thread: %s:%d\n ...... dso: %s\n", threads_comm(&session->threads, thread->comm),
			  thread->tid, map ? map->dso->long_name : "<not found>");
}

static void add_record(struct buffer *text, struct replay *replay, const struct record *record,
		       const struct sample *sample)
{
	const struct record_header *header = record->header;
	u64 type = replay->recording->events.at[0]->attr.sample_type;

	buffer_add_format(text, "\n%#" PRIx64 "@", record->file_offset);
	buffer_add_printable(text, reader_name(replay->reader));
	buffer_add_format(text, " [%#x]: event: %u\n", header->size, header->type);
	add_bytes(text, (const u8 *)header, header->size);
	if (type & PERF_SAMPLE_CPU)
		buffer_add_format(text, "%d ", MAX(sample->cpu, 0));
	if (type & PERF_SAMPLE_TIME)
		buffer_add_format(text, "%" PRIu64 " ", sample->time);
	buffer_add_format(text, "%#" PRIx64 " [%#x]: ", record->file_offset, header->size);
	if (header->type == PERF_RECORD_SAMPLE)
		add_sample(text, &replay->session, sample);
	else
		record_text_add(text, record, &replay->frames);
}

static void count_record(struct counts *counts, const struct record *record)
{
	u32 type = record->header->type;

	counts->total++;
	counts->by_type[record_type_name(type) ? type : 0]++;
	if (!record->event)
		return;
	vec_grow_zeroed(&counts->by_event, record->event->index + 1);
	counts->by_event.at[record->event->index].samples += type == PERF_RECORD_SAMPLE;
	if (type == PERF_RECORD_LOST_SAMPLES)
		counts->by_event.at[record->event->index].lost +=
			((const struct lost_samples_record *)record->header)->lost;
}

#define COUNT_LINE "%16s events: %10" PRIu64

static void add_counts(struct buffer *text, const struct recording *recording, const struct counts *counts)
{
	buffer_add_format(text, "\nAggregated stats:\n" COUNT_LINE "\n", "TOTAL", counts->total);
	for (u32 type = 0; type < RECORD_TYPES; type++)
		if (counts->by_type[type])
			buffer_add_format(text, COUNT_LINE "  (%4.1f%%)\n", record_type_name(type) ?: "UNKNOWN",
					  counts->by_type[type], percent_of(counts->by_type[type], counts->total));
	vec_each (event, &counts->by_event) {
		if (event->samples || event->lost)
			buffer_add_format(text, "%s stats:\n", recording->events.at[event - counts->by_event.at]->name);
		if (event->samples)
			buffer_add_format(text, COUNT_LINE "\n", "SAMPLE", event->samples);
		if (event->lost)
			buffer_add_format(text, COUNT_LINE "\n", "LOST_SAMPLES", event->lost);
	}
}

void dump_text_print(struct output *output, struct replay *replay, bool records)
{
	struct counts counts = {0};
	struct sample sample;

	for (const struct record *record; (record = reader_next(replay->reader));) {
		if (record->header->type != PERF_RECORD_SAMPLE) {
			sample_decode_trailer(record, &sample);
			if (records)
				session_apply(&replay->session, record);
		} else if (!sample_decode(record, &sample)) {
			reader_reject(replay->reader, record);
			continue;
		}
		count_record(&counts, record);
		if (records) {
			add_record(&output->text, replay, record, &sample);
			output_flush_if_full(output);
		}
	}
	add_counts(&output->text, replay->recording, &counts);
	vec_release(&counts.by_event);
}
