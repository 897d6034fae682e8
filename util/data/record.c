#include "data/record.h"

#include "data/private.h"
#include "data/sample.h"

#define TRAILER_FIELDS                                                                                   \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_IDENTIFIER)

/*
 * The fields that every record of a type has: a digit is an integer of that many bytes, 's' a string, and '*'
 * stands for 8-byte integers to the end.
 */
static const struct record_type {
	const char *name;
	const char *fields;
} types[RECORD_TYPES] = {
	[1] = {"MMAP", "44888s"},
	{"LOST", "88"},
	{"COMM", "44s"},
	{"EXIT", "4444*"},
	{"THROTTLE", "888"},
	{"UNTHROTTLE", "888"},
	{"FORK", "4444*"},
	{"READ", "44*"},
	{"SAMPLE", ""},
	{"MMAP2", "44888448844s"},
	{"AUX", "888"},
	{"ITRACE_START", "44"},
	{"LOST_SAMPLES", "8"},
	{"SWITCH", ""},
	{"SWITCH_CPU_WIDE", "44"},
	{"NAMESPACES", "448*"},
	{"KSYMBOL", "8422s"},
	{"BPF_EVENT", "224"},
	{"CGROUP", "8s"},
	{"TEXT_POKE", "822"},
	{"AUX_OUTPUT_HW_ID", "8"},
	{"CALLCHAIN_DEFERRED", "88*"},
	[RECORD_USER_START] = {"ATTR", ""},
	{"EVENT_TYPE", "8"},
	{"TRACING_DATA", "4"},
	{"BUILD_ID", "4"},
	{"FINISHED_ROUND", ""},
	{"ID_INDEX", "8*"},
	{"AUXTRACE_INFO", "44*"},
	{"AUXTRACE", "8884444"},
	{"AUXTRACE_ERROR", "444444"},
	{"THREAD_MAP", "8"},
	{"CPU_MAP", "2"},
	{"STAT_CONFIG", "8*"},
	{"STAT", "844888"},
	{"STAT_ROUND", "88"},
	{"EVENT_UPDATE", "88"},
	{"TIME_CONV", "888"},
	{"FEATURE", "8"},
	{"COMPRESSED", ""},
	{"FINISHED_INIT", ""},
	{"COMPRESSED2", "8"},
	{"BPF_METADATA", ""},
	{"SCHEDSTAT_CPU", "842"},
	{"SCHEDSTAT_DOMAIN", "8422"},
};

const char *record_type_name(u32 type)
{
	return type < RECORD_TYPES ? types[type].name : NULL;
}

ALWAYS_INLINE size_t fields_size(u64 sample_type, u64 fields)
{
	size_t size = 0;

	/* So few bits are set that this beats a call to popcount, which baseline x86-64 has no instruction for. */
	for (fields &= sample_type; fields; fields &= fields - 1)
		size += sizeof(u64);
	return size;
}

size_t trailer_size(const struct perf_event_attr *attr)
{
	return attr->sample_id_all ? fields_size(attr->sample_type, TRAILER_FIELDS) : 0;
}

ALWAYS_INLINE loose_u64 *word_at(struct record_header *header, size_t offset)
{
	return offset >= sizeof(*header) && offset < header->size && header->size - offset >= sizeof(u64) ?
		       (loose_u64 *)((char *)header + offset) :
		       NULL;
}

/* All events agree on where the id sits, so the first one tells. */
loose_u64 *record_id_field(const struct recording *recording, struct record_header *header)
{
	const struct perf_event_attr *attr = &recording->events.at[0]->attr;
	u64 before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	u64 after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;

	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		before = after = 0;
	else if (!(attr->sample_type & PERF_SAMPLE_ID))
		return NULL;
	if (header->type == PERF_RECORD_SAMPLE)
		return word_at(header, sizeof(*header) + fields_size(attr->sample_type, before));
	if (!attr->sample_id_all)
		return NULL;
	return word_at(header, header->size - sizeof(u64) - fields_size(attr->sample_type, after));
}

static struct event *event_of(const struct recording *recording, struct record_header *header, bool foreign)
{
	if (recording->events.count < 2)
		return recording->events.count ? recording->events.at[0] : NULL;

	const loose_u64 *id = record_id_field(recording, header);
	struct event *event = id ? recording_find_event(recording, foreign ? __builtin_bswap64(*id) : *id) : NULL;

	/* Records made from /proc have id 0. */
	return event || (id && *id && header->type == PERF_RECORD_SAMPLE) ? event : recording->events.at[0];
}

static bool has_its_fields(const struct record_header *header, size_t trailer)
{
	struct cursor body = record_body(header);

	if (body.left < trailer)
		return false;
	body.left -= trailer;
	for (const char *field = record_type_name(header->type) ? types[header->type].fields : ""; *field; field++) {
		if (*field == 's')
			cursor_string(&body);
		else if (*field != '*')
			cursor_take(&body, (u64)(*field - '0'));
	}
	return !body.overrun;
}

bool record_identify(const struct recording *recording, struct record_header *header, struct record *record)
{
	*record = (struct record){.header = header};
	if (unlikely(header->type >= RECORD_USER_START)) {
		const struct private_record *private = private_record_from(header);

		record->time = private ? private->time : 0;
		return has_its_fields(header, 0);
	}
	record->event = event_of(recording, header, false);
	if (unlikely(!record->event))
		return false;

	const struct perf_event_attr *attr = &record->event->attr;
	size_t offset = sizeof(*header);

	if (likely(header->type == PERF_RECORD_SAMPLE))
		offset += fields_size(attr->sample_type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID);
	else if (has_its_fields(header, trailer_size(attr)))
		offset = header->size - trailer_size(attr) + fields_size(attr->sample_type, PERF_SAMPLE_TID);
	else
		return false;
	/* Without sample_id_all only samples have times, so nothing can be ordered. */
	if (attr->sample_type & PERF_SAMPLE_TIME && attr->sample_id_all) {
		const loose_u64 *time = word_at(header, offset);

		if (!time)
			return false;
		record->time = *time == UINT64_MAX ? 0 : *time;
	}
	return true;
}

static void swap_fields(u8 *at, size_t left, const char *fields)
{
	while (*fields && *fields != 's') {
		size_t size = *fields == '*' ? sizeof(u64) : (size_t)(*fields++ - '0');

		if (size > left)
			return;
		swap_bytes(at, size);
		at += size;
		left -= size;
	}
}

static void swap_trailer(u8 *at, u64 sample_type)
{
	static const u64 order[] = {PERF_SAMPLE_TID,	   PERF_SAMPLE_TIME, PERF_SAMPLE_ID,
				    PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU,  PERF_SAMPLE_IDENTIFIER};

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		if (sample_type & order[i]) {
			swap_fields(at, sizeof(u64), order[i] & (PERF_SAMPLE_TID | PERF_SAMPLE_CPU) ? "44" : "8");
			at += sizeof(u64);
		}
	}
}

void record_swap_body(const struct recording *recording, struct record_header *header)
{
	const struct event *event = header->type < RECORD_USER_START ? event_of(recording, header, true) : NULL;
	size_t size = header->size - sizeof(*header), trailer = event ? trailer_size(&event->attr) : 0;
	const char *fields = record_type_name(header->type) ? types[header->type].fields : "";
	u8 *body = (u8 *)(header + 1);

	if (header->type == PERF_RECORD_SAMPLE && event) {
		sample_swap(header, event);
		return;
	}
	if (size < trailer)
		return;
	if (header->type == PERF_RECORD_MMAP2 && header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		fields = "44888"
			 "111111111111111111111111"
			 "44";
	swap_fields(body, size - trailer, fields);
	if (trailer)
		swap_trailer(body + size - trailer, event->attr.sample_type);
}

void attr_swap(void *attr, size_t size)
{
	u8 *bytes = attr;

	swap_fields(bytes, size,
		    "448888"
		    "11111111"
		    "4488884484224"
		    "4*");
	/* Such a compiler fills each byte of a bit field from the other end. */
	for (size_t i = ATTR_FLAGS_OFFSET; i < ATTR_FLAGS_OFFSET + sizeof(u64) && i < size; i++) {
		u8 mirrored = 0;

		for (int bit = 0; bit < 8; bit++)
			mirrored |= (u8)((bytes[i] >> bit & 1) << (7 - bit));
		bytes[i] = mirrored;
	}

	struct perf_event_attr *fields = attr;

	/* The one field of two bits came out with them exchanged. */
	if (size >= PERF_ATTR_SIZE_VER0 && (fields->precise_ip == 1 || fields->precise_ip == 2))
		fields->precise_ip ^= 3;
}

static void add_trailer(struct buffer *out, const struct event *event, const struct trailer *trailer)
{
	u64 type = event->attr.sample_type, id = event->ids.count ? event->ids.at[0] : 0;

	if (type & PERF_SAMPLE_TID) {
		buffer_add_u32(out, (u32)trailer->pid);
		buffer_add_u32(out, (u32)trailer->tid);
	}
	if (type & PERF_SAMPLE_TIME)
		buffer_add_u64(out, trailer->time);
	if (type & PERF_SAMPLE_ID)
		buffer_add_u64(out, id);
	if (type & PERF_SAMPLE_STREAM_ID)
		buffer_add_u64(out, id);
	if (type & PERF_SAMPLE_CPU) {
		buffer_add_u32(out, trailer->cpu);
		buffer_add_u32(out, 0);
	}
	if (type & PERF_SAMPLE_IDENTIFIER)
		buffer_add_u64(out, id);
}

void record_build(struct buffer *out, const void *fixed, size_t fixed_size, const char *string,
		  const struct event *event, const struct trailer *trailer)
{
	size_t start = out->size;

	buffer_add(out, fixed, fixed_size);
	if (string)
		buffer_add_terminated(out, string);
	buffer_add_repeated(out, '\0', (ptrdiff_t)((start - out->size) % 8));
	if (event && event->attr.sample_id_all)
		add_trailer(out, event, trailer ? trailer : &(struct trailer){0});
	((struct record_header *)(out->at + start))->size = (u16)(out->size - start);
}
