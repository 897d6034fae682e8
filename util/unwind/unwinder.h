/* Turns a sample's registers and copy of the user stack into return addresses. It never invents a frame. */
#pragma once

#include "data/sample.h"
#include "symbol/map-groups.h"
#include "unwind/rules.h"

enum stack_outcome {
	STACK_WHOLE,
	STACK_TOO_DEEP,	    /* it goes on past a copy that is full */
	STACK_HOLE,	    /* the copy stopped early, at a page that was not in memory */
	STACK_NO_RULES,	    /* code with neither call-frame rules nor a frame pointer */
	STACK_UNKNOWN_CODE, /* code that is not mapped, or whose file is not to be had */
	STACK_OUTCOMES,
};

struct address_space {
	const struct map_groups *maps;
	u32 version; /* equal versions mean equal maps */
};

struct unwinder {
	const struct processor *processors[2]; /* for 32-bit and 64-bit code */
	VEC(struct rules *) by_dso;
	struct cached_rule *cache;
	u64 missed_address; /* after STACK_HOLE: what the walk needed to read */
	u64 copy_end;	    /* and where the copy stopped */
};

/* `machine` is the recorded machine's, as from uname; "" for this one. */
void unwinder_init(struct unwinder *unwinder, const char *machine);
void unwinder_release(struct unwinder *unwinder);

/*
 * Appends the user part of a call chain: a context marker, the instruction's address, the return addresses, and
 * TRUNCATION_MARK unless the stack is whole. Appends nothing for a thread that has no user stack.
 */
enum stack_outcome unwinder_walk(struct unwinder *unwinder, struct address_space space, const struct sample *sample,
				 u64_vec *chain);

/*
 * Frame pointers skip the caller of a function whose return address is still in the link register. Returns that
 * address if the sample has the register and the function at `pc` has not saved it, and otherwise 0.
 */
u64 unwinder_leaf_caller(struct unwinder *unwinder, struct address_space space, const struct sample *sample, u64 pc);
