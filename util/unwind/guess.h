/*
 * Steps out of code that has no call-frame rules: JIT code, hand-written assembly, some linkers' stubs. A step counts
 * only if it lands just after a call instruction or in generated code.
 */
#pragma once

#include "symbol/map-groups.h"
#include "unwind/state.h"

enum guess {
	GUESS_NONE,
	GUESS_OUTERMOST, /* this is where the thread started */
	GUESS_LEAF,	 /* the function has no frame yet, or none at all */
	GUESS_STUB,	 /* one whose frame is known */
	GUESS_FRAME_POINTER,
	GUESS_SIGNAL,
};

struct guess_context {
	struct unwind_state *state;
	const struct map_groups *maps;
	bool interrupted; /* the frame made no call */
	u64 callee;	  /* otherwise, the address in the frame below */
	bool (*has_rule)(void *context, u64 address);
	void *has_rule_context;
};

/* Changes the state to the caller's, unless the answer is one of the first two. */
enum guess guess_caller(const struct guess_context *context);

/* Whether the code there is what a signal handler returns to. */
bool is_sigreturn(const struct processor *processor, const struct map_groups *maps, u64 address);
