/* Gives a sample one plain call chain, whatever form its user stack was recorded in. */
#pragma once

#include "session/session.h"
#include "unwind/unwinder.h"

struct chains {
	struct unwinder unwinder;
	u64_vec joined;
	u64 outcomes[STACK_OUTCOMES]; /* how the unwound stacks ended */
};

void chains_init(struct chains *chains, const struct recording *recording);
void chains_release(struct chains *chains);

static inline bool event_copies_stacks(const struct event *event)
{
	const u64 needed = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;

	return (event->attr.sample_type & needed) == needed;
}

/* Also true of frame pointers with arm64's link register, whose number no register of x86 has. */
static inline bool event_needs_unwinding(const struct event *event)
{
	return event_copies_stacks(event) ||
	       (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN && event->attr.sample_type & PERF_SAMPLE_REGS_USER &&
		event->attr.sample_regs_user == BIT(processor_arm64.link));
}

/* Appends the sample's whole chain to `joined`. */
enum stack_outcome chains_join(struct chains *chains, const struct thread *thread, const struct sample *sample,
			       u64_vec *joined);

/* Points the sample's chain at its kernel part joined to the user part, until the next call. */
enum stack_outcome chains_complete(struct chains *chains, const struct thread *thread, struct sample *sample);
