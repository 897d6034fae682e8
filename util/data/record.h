/* One record of a recording, in host byte order: checking it, finding its event and time, and building one. */
#pragma once

#include "data/recording.h"

struct record {
	u64 time; /* 0 when it has none */
	const struct record_header *header;
	struct event *event; /* NULL for types from 64 */
	u64 file_offset;
};

static inline u16 record_cpumode(const struct record_header *header)
{
	return header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline struct cursor record_body(const struct record_header *header)
{
	return cursor_over(header + 1, header->size - sizeof(*header));
}

/* "MMAP2", or NULL for a type that we do not know. */
const char *record_type_name(u32 type);

/* Where a record holds its event's id, or NULL if it has none. */
loose_u64 *record_id_field(const struct recording *recording, struct record_header *header);

/*
 * Fills `record`. False when the header's type needs more bytes than it has, a string has no end or a sample's
 * event is unknown. After true, the record may be read through its struct in format.h.
 */
bool record_identify(const struct recording *recording, struct record_header *header, struct record *record);

/* Turns a record from a machine of the other byte order around, its header excepted. */
void record_swap_body(const struct recording *recording, struct record_header *header);
void attr_swap(void *attr, size_t size);

/* The fields that end a kernel record. */
struct trailer {
	s32 pid, tid;
	u64 time;
	u32 cpu;
};

size_t trailer_size(const struct perf_event_attr *attr);

/* Appends `fixed`, which starts with a header, then `string` (or NULL), padding and the event's (or no) trailer. */
void record_build(struct buffer *out, const void *fixed, size_t fixed_size, const char *string,
		  const struct event *event, const struct trailer *trailer);

#define records_each(header, bytes, length)                                     \
	for (struct record_header * (header) = (struct record_header *)(bytes); \
	     (header) && (char *)(header) < (char *)(bytes) + (length);         \
	     (header) = (struct record_header *)((char *)(header) + (header)->size))
