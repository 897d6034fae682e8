/* Counts samples by integers alone. Names come later, once for each distinct frame. */
#pragma once

#include "profile/stack-table.h"
#include "session/field-keys.h"

/* What samples are told apart by, beyond their event and frame. The rest of a circumstance is zero. */
enum tally_detail {
	BY_COMM = 1 << 0,
	BY_PID = 1 << 1,
	BY_TID = 1 << 2,
	BY_CPU = 1 << 3,
	BY_TIME = 1 << 4,
	BY_STACK = 1 << 5,
	BY_DATA = 1 << 6,
	BY_BRANCH = 1 << 7, /* each branch of a sample counts once, in place of the sample */
	BY_TRACE = 1 << 8,
	BY_FIELDS = 1 << 9,
};

struct weight {
	u64 period, samples;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->period += more.period;
	sum->samples += more.samples;
}

static inline struct weight weight_less(struct weight whole, struct weight part)
{
	return (struct weight){whole.period - part.period, whole.samples - part.samples};
}

/* All about a sample but its addresses. It seldom changes from one sample to the next. */
struct circumstance {
	u64 time; /* the start of its slice */
	u32 event, comm;
	s32 pid, tid, cpu;
	union {
		struct {
			u16 branch_cycles, branch_prediction;
		};
		u32 trace; /* the id of a tracepoint's text; with BY_FIELDS, a combination of the keys */
	};
};

struct row {
	struct {
		u32 circumstance;
		u32 frame;	 /* where the sample was, or where the branch came from */
		u32 other_frame; /* the data address, or where the branch went */
		u32 stack;
	} key;
	struct weight weight;
};

struct __attribute__((packed, aligned(4))) moment {
	u64 time, period;
	u32 row;
};

struct tally_options {
	unsigned details;
	u64 time_slice;
	size_t max_stack;
	struct field_keys *fields; /* for BY_FIELDS */
	bool by_cost;		   /* weigh by the sample's weight, such as a load's latency, rather than its period */
	bool keeps_moments;
};

/* Zero-initialise, and set the options. */
struct tally {
	struct tally_options options;
	TABLE(struct row) rows;
	TABLE(struct { struct circumstance key; }) circumstances;
	u32 last_circumstance;
	struct stack_table stacks;  /* of frames */
	VEC(struct weight) totals;  /* by event; these include samples that the filter's names left out */
	VEC(struct moment) moments; /* every sample, if they are kept */
	u32_vec row_of_frame;	    /* the last, plus one */
	u32_vec chain;
};

void tally_add(struct tally *tally, struct replay *replay, const struct replay_item *item);
/* Adds `share` of another tally's samples. */
void tally_merge(struct tally *tally, const struct tally *other, double share);
/* Counts all the replay's samples. */
void tally_replay(struct tally *tally, struct replay *replay);
/* Leaves it empty, with its options. */
void tally_release(struct tally *tally);
