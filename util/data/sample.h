/* A sample record, decoded in place: its pointers lead into the record. */
#pragma once

#include "data/record.h"

struct sample_registers {
	u64 abi; /* PERF_SAMPLE_REGS_ABI_NONE when there are none */
	u64 mask;
	const loose_u64 *values; /* one for each bit of `mask` */
};

/* Fields that the event does not record are zero; pid, tid and cpu are then -1. */
struct sample {
	struct event *event;
	u64 ip, time, address, period;
	s32 pid, tid, cpu;
	u16 misc, cpumode;
	u32 chain_length, branch_count, counter_count, raw_size;
	const loose_u64 *chain; /* innermost first, with PERF_CONTEXT_* markers */
	const struct branch *branches;
	const loose_u64 *counters; /* of PERF_SAMPLE_READ; see sample_counter() */
	const u8 *raw;
	struct sample_registers user_registers;
	const u8 *stack;
	u32 stack_room, stack_size;	     /* what the record reserves for the copy, and what it holds */
	const u8 *user_dump, *user_dump_end; /* the registers and the stack together */
	u64 weight, data_source;
	u16 instruction_latency;
};

/* False when the record is too short for its fields. */
bool sample_decode(const struct record *record, struct sample *sample);
/* Takes the task, time and cpu of any other record from its trailer. */
void sample_decode_trailer(const struct record *record, struct sample *sample);
/* See record_swap_body(). */
void sample_swap(struct record_header *header, const struct event *event);

/*
 * Appends the record with another call chain; `sample` is as it was decoded. Without `keep_user_dump` the user
 * registers and stack are left out. The chain is cut if the record would grow too large.
 */
void sample_rewrite(struct buffer *out, const struct record_header *header, const struct sample *sample,
		    const u64_vec *chain, bool keep_user_dump);

/* The record without the unused part of its stack copy, of which it must have one. */
size_t sample_trimmed_size(const struct record_header *header, const struct sample *sample);
void sample_copy_trimmed(void *to, const struct record_header *header, const struct sample *sample);

struct counter_value {
	u64 value, id;
};

struct counter_value sample_counter(const struct sample *sample, u32 index);

static inline bool is_context_marker(u64 address)
{
	return address >= (u64)PERF_CONTEXT_MAX;
}

/* How many entries of a chain come before its user part. */
static inline u32 chain_kernel_part(const loose_u64 *chain, size_t length)
{
	u32 count = 0;

	while (count < length && chain[count] != (u64)PERF_CONTEXT_USER)
		count++;
	return count;
}

enum { MARKS = 3 };

/* An address that we put in a call chain, to say something about it. */
static inline bool is_mark(u64 address)
{
	return address - TRUNCATION_MARK < MARKS;
}

static inline bool is_wait_mark(u64 address)
{
	return address == BLOCKED_MARK || address == PREEMPTED_MARK;
}

/* For an address that comes with no mode, such as a branch's: the kernel has the upper half. */
static inline u16 cpumode_of_address(u64 address)
{
	return (s64)address < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

/* 'M' if mispredicted, 'P' if predicted, '-' if the processor does not say. */
static inline char branch_prediction(const struct branch *branch)
{
	return "-MPM"[branch->flags & 3];
}

static inline u16 branch_cycles(const struct branch *branch)
{
	return (u16)(branch->flags >> 4);
}

/* Describes samples whose registers and stack copies have been turned into call chains. */
static inline void attr_drop_user_dump(struct perf_event_attr *attr)
{
	attr->sample_type &= ~(u64)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	attr->sample_regs_user = attr->sample_stack_user = 0;
	attr->exclude_callchain_user = false;
}
