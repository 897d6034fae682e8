/* A file's call-frame rules: how to get from the registers at an instruction to those of its caller. */
#pragma once

#include "symbol/debug-info.h"
#include "unwind/state.h"

enum rule_kind {
	RULE_UNREAD,
	RULE_NONE,	/* the file has no rule here */
	RULE_OUTERMOST, /* where a thread starts */
	RULE_FROM_SP,	/* the caller's sp is this register plus `frame_offset` */
	RULE_FROM_FP,
	RULE_SIGNAL,  /* the trampoline that a signal handler returns to */
	RULE_GENERAL, /* anything else, for rules_step() */
};

/* The common case, small enough to cache for each address. An offset of 0 means "still in its register". */
struct rule {
	s32 frame_offset;
	int16_t return_offset, fp_offset; /* from the caller's sp */
	u8 kind;
};

/* Zero-initialise, and set the dso. */
struct rules {
	struct dso *dso;
	Dwarf_CFI *exception_frames, *debug_frames;
	struct debug_info info;
	bool tried_exception_frames, tried_debug_frames;
	TABLE(struct {
		u64 key;
		struct rule rule;
	}) by_address;
};

void rules_release(struct rules *rules);

/* `address` is a link-time address. */
struct rule rules_at(struct rules *rules, const struct processor *processor, u64 address);

/* False unless the frame's address, the caller's sp, is a register plus an offset there. */
bool rules_frame_address(struct rules *rules, u64 address, u64 *number, s64 *offset);

/* Applies the whole rule, for every register. Sets `interrupted` if the "caller" was stopped by a signal. */
bool rules_step(struct rules *rules, u64 address, struct unwind_state *state, bool *interrupted);
