#include "data/sample.h"

/*
 * One walk over the fields serves both decoding and swapping: with a foreign cursor each integer is turned around
 * in place as it is passed. The walk is inlined twice, so the host's order pays nothing for this.
 */

ALWAYS_INLINE const void *take_integers(struct cursor *body, u64 count, size_t size)
{
	const u8 *integers = cursor_take_array(body, count, size);

	for (u64 i = 0; body->foreign && integers && i < count; i++)
		swap_bytes((u8 *)integers + i * size, size);
	return integers;
}

ALWAYS_INLINE u64 take_u64(struct cursor *body, u64 present)
{
	const loose_u64 *value = present ? take_integers(body, 1, sizeof(u64)) : NULL;

	return value ? *value : 0;
}

ALWAYS_INLINE u32 take_u32(struct cursor *body)
{
	const loose_u32 *value = take_integers(body, 1, sizeof(u32));

	return value ? *value : 0;
}

static size_t counter_words(u64 read_format)
{
	return 1U + !!(read_format & PERF_FORMAT_ID) + !!(read_format & FORMAT_LOST);
}

static size_t counter_time_words(u64 read_format)
{
	return (size_t) !!(read_format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
	       !!(read_format & PERF_FORMAT_TOTAL_TIME_RUNNING);
}

struct counter_value sample_counter(const struct sample *sample, u32 index)
{
	u64 format = sample->event->attr.read_format;
	const loose_u64 *words = sample->counters + index * counter_words(format);
	size_t id_at = 1 + (format & PERF_FORMAT_GROUP ? 0 : counter_time_words(format));

	return (struct counter_value){words[0], format & PERF_FORMAT_ID ? words[id_at] : 0};
}

ALWAYS_INLINE void take_counters(struct cursor *body, u64 format, struct sample *sample)
{
	u64 count = 1, words = counter_words(format);

	if (format & PERF_FORMAT_GROUP) {
		count = take_u64(body, true);
		take_integers(body, counter_time_words(format), sizeof(u64));
	} else {
		words += counter_time_words(format);
	}
	sample->counter_count = (u32)count;
	sample->counters = take_integers(body, MIN(count, RECORD_MAX_SIZE) * words, sizeof(u64));
}

/* A big-endian compiler puts the first bit field at the top of the word. */
static u64 mirror_branch_flags(u64 flags)
{
	static const int widths[] = {1, 1, 1, 1, 16, 4, 2, 4, 3};
	u64 mirrored = 0;
	int shift = 0;

	for (size_t i = 0; i < ARRAY_SIZE(widths); shift += widths[i++])
		mirrored |= (flags >> (64 - shift - widths[i]) & (BIT(widths[i]) - 1)) << shift;
	return mirrored;
}

ALWAYS_INLINE void take_branches(struct cursor *body, u64 branch_type, struct sample *sample)
{
	u64 count = take_u64(body, true);

	count = MIN(count, RECORD_MAX_SIZE);
	take_u64(body, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branch_count = (u32)count;
	sample->branches = take_integers(body, count * 3, sizeof(u64));
	for (u64 i = 0; body->foreign && sample->branches && i < count; i++)
		((struct branch *)sample->branches)[i].flags = mirror_branch_flags(sample->branches[i].flags);
	if (branch_type & BRANCH_COUNTERS)
		take_integers(body, count, sizeof(u64));
}

ALWAYS_INLINE struct sample_registers take_registers(struct cursor *body, u64 mask)
{
	struct sample_registers registers = {.abi = take_u64(body, true), .mask = mask};

	if (registers.abi)
		registers.values = take_integers(body, (u64)__builtin_popcountll(mask), sizeof(u64));
	if (registers.abi & SAMPLE_REGS_ABI_SIMD) {
		const loose_u64 *shape = take_integers(body, 4, sizeof(u64));

		if (shape)
			take_integers(body, shape[0] * shape[1] + shape[2] * shape[3], sizeof(u64));
		registers.abi &= ~SAMPLE_REGS_ABI_SIMD;
	}
	return registers;
}

ALWAYS_INLINE void take_stack(struct cursor *body, struct sample *sample)
{
	u64 room = take_u64(body, true);

	sample->stack = cursor_take(body, room);

	u64 filled = take_u64(body, room);

	body->overrun |= filled > room;
	sample->stack_room = (u32)room;
	sample->stack_size = (u32)filled;
}

ALWAYS_INLINE void take_uncommon_fields(struct cursor *body, const struct perf_event_attr *attr, struct sample *sample)
{
	u64 type = attr->sample_type;

	if (type & PERF_SAMPLE_RAW) {
		sample->raw_size = take_u32(body);
		sample->raw = cursor_take(body, sample->raw_size);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(body, attr->branch_sample_type, sample);
	sample->user_dump = body->at;
	if (type & PERF_SAMPLE_REGS_USER)
		sample->user_registers = take_registers(body, attr->sample_regs_user);
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(body, sample);
	sample->user_dump_end = body->at;
	sample->weight = take_u64(body, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	if (type & PERF_SAMPLE_WEIGHT_STRUCT) {
		sample->instruction_latency = (u16)(sample->weight >> 32);
		sample->weight = (u32)sample->weight;
	}
	sample->data_source = take_u64(body, type & PERF_SAMPLE_DATA_SRC);
	take_u64(body, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		take_registers(body, attr->sample_regs_intr);
	take_u64(body, type & PERF_SAMPLE_PHYS_ADDR);
	take_u64(body, type & PERF_SAMPLE_CGROUP);
	take_u64(body, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	take_u64(body, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (type & PERF_SAMPLE_AUX)
		cursor_take(body, take_u64(body, true));
}

ALWAYS_INLINE void take_task(struct cursor *body, u64 type, struct sample *sample)
{
	if (type & PERF_SAMPLE_TID) {
		sample->pid = (s32)take_u32(body);
		sample->tid = (s32)take_u32(body);
	}
	sample->time = take_u64(body, type & PERF_SAMPLE_TIME);
}

ALWAYS_INLINE void take_ids_and_cpu(struct cursor *body, u64 type, struct sample *sample)
{
	take_u64(body, type & PERF_SAMPLE_ID);
	take_u64(body, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU) {
		sample->cpu = (s32)take_u32(body);
		take_u32(body);
	}
}

ALWAYS_INLINE void start_sample(const struct record *record, struct sample *sample)
{
	/* Copying a constant takes a few vector moves, where an initialiser becomes a slow `rep stos`. */
	static const struct sample empty = {.pid = -1, .tid = -1, .cpu = -1};

	memcpy(sample, &empty, offsetof(struct sample, raw));
	memset(&sample->raw, 0, sizeof(*sample) - offsetof(struct sample, raw));
	sample->event = record->event;
	sample->misc = record->header->misc;
	sample->cpumode = record_cpumode(record->header);
}

static bool has_unknown_fields(const struct perf_event_attr *attr)
{
	return attr->sample_type >= (u64)PERF_SAMPLE_WEIGHT_STRUCT << 1 || attr->read_format >= FORMAT_LOST << 1 ||
	       attr->branch_sample_type >= BRANCH_COUNTERS << 1;
}

ALWAYS_INLINE bool take_fields(const struct record *record, bool foreign, struct sample *sample)
{
	const struct perf_event_attr *attr = &record->event->attr;
	struct cursor body = record_body(record->header);
	u64 type = attr->sample_type;

	body.foreign = foreign;
	start_sample(record, sample);
	take_u64(&body, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_u64(&body, type & PERF_SAMPLE_IP);
	take_task(&body, type, sample);
	sample->address = take_u64(&body, type & PERF_SAMPLE_ADDR);
	take_ids_and_cpu(&body, type, sample);
	sample->period = type & PERF_SAMPLE_PERIOD ? take_u64(&body, true) : attr->sample_period;
	if (unlikely(type & PERF_SAMPLE_READ))
		take_counters(&body, attr->read_format, sample);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		u64 length = take_u64(&body, true);

		sample->chain_length = (u32)length;
		sample->chain = take_integers(&body, length, sizeof(u64));
	}
	if (type & ~(u64)((PERF_SAMPLE_RAW - 1) | PERF_SAMPLE_IDENTIFIER))
		take_uncommon_fields(&body, attr, sample);
	/* Bytes to spare mean a wrong size, which has swallowed the next record, unless they are a field that we lack.
	 */
	return !body.overrun && (likely(body.left < sizeof(u64)) || has_unknown_fields(attr));
}

bool sample_decode(const struct record *record, struct sample *sample)
{
	return take_fields(record, false, sample);
}

void sample_swap(struct record_header *header, const struct event *event)
{
	struct sample unused;

	take_fields(&(struct record){.header = header, .event = (struct event *)event}, true, &unused);
}

void sample_decode_trailer(const struct record *record, struct sample *sample)
{
	size_t size = record->event ? trailer_size(&record->event->attr) : 0;
	struct cursor trailer = cursor_over((const u8 *)record->header + record->header->size - size, size);

	start_sample(record, sample);
	if (size) {
		take_task(&trailer, record->event->attr.sample_type, sample);
		take_ids_and_cpu(&trailer, record->event->attr.sample_type, sample);
	}
}

void sample_rewrite(struct buffer *out, const struct record_header *header, const struct sample *sample,
		    const u64_vec *chain, bool keep_user_dump)
{
	const u8 *start = (const u8 *)header, *end = start + header->size;
	const u8 *chain_start = (const u8 *)(sample->chain - 1),
		 *chain_end = (const u8 *)(sample->chain + sample->chain_length);
	const u8 *gap = keep_user_dump ? end : sample->user_dump,
		 *gap_end = keep_user_dump ? end : sample->user_dump_end;
	size_t others = header->size - (size_t)(gap_end - gap) - sample->chain_length * sizeof(u64);
	size_t length = MIN(chain->count, (RECORD_MAX_SIZE - others) / sizeof(u64)), at = out->size;

	buffer_add(out, start, (size_t)(chain_start - start));
	buffer_add_u64(out, length);
	buffer_add(out, chain->at, length * sizeof(u64));
	if (length && length < chain->count)
		*(loose_u64 *)(out->at + out->size - sizeof(u64)) = TRUNCATION_MARK;
	buffer_add(out, chain_end, (size_t)(gap - chain_end));
	buffer_add(out, gap_end, (size_t)(end - gap_end));
	((struct record_header *)(out->at + at))->size = (u16)(out->size - at);
}

/* A copy that stopped early keeps some room to spare, which is how a reader tells it from one that was full. */
static size_t trimmed_room(const struct sample *sample)
{
	return MIN(ALIGN_UP(sample->stack_size + 1, sizeof(u64)), sample->stack_room);
}

size_t sample_trimmed_size(const struct record_header *header, const struct sample *sample)
{
	return header->size - (sample->stack_room - trimmed_room(sample));
}

void sample_copy_trimmed(void *to, const struct record_header *header, const struct sample *sample)
{
	size_t before = (size_t)(sample->stack - (const u8 *)header), room = trimmed_room(sample);
	u8 *stack = (u8 *)to + before;

	memcpy(to, header, before + sample->stack_size);
	memset(stack + sample->stack_size, 0, room - sample->stack_size);
	memcpy(stack + room, sample->stack + sample->stack_room, header->size - before - sample->stack_room);
	*(loose_u64 *)(stack - sizeof(u64)) = room;
	((struct record_header *)to)->size = (u16)sample_trimmed_size(header, sample);
}
