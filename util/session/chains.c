#include "session/chains.h"

void chains_init(struct chains *chains, const struct recording *recording)
{
	*chains = (struct chains){0};
	unwinder_init(&chains->unwinder, recording_feature_string(recording, FEATURE_ARCH));
}

void chains_release(struct chains *chains)
{
	unwinder_release(&chains->unwinder);
	vec_release(&chains->joined);
}

/* The processor keeps the calls that have not returned. Each is the address of the call itself, so each is marked
 * exact. */
static void add_recorded_calls(u64_vec *joined, const struct sample *sample, u32 user_start)
{
	vec_push(joined, (u64)PERF_CONTEXT_USER);
	vec_push(joined,
		 user_start + 1 < sample->chain_length ? sample->chain[user_start + 1] : sample->branches[0].to);
	for (u32 i = 0; i < sample->branch_count; i++) {
		vec_push(joined, (u64)PERF_CONTEXT_USER);
		vec_push(joined, sample->branches[i].from);
	}
}

enum stack_outcome chains_complete(struct chains *chains, const struct thread *thread, struct sample *sample)
{
	bool recorded_calls =
		sample->branch_count && sample->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
	enum stack_outcome outcome = STACK_WHOLE;
	u64_vec *joined = &chains->joined;
	u32 user_start = 0;

	if (likely(!recorded_calls && !event_copies_stacks(sample->event)))
		return outcome;
	while (user_start < sample->chain_length && sample->chain[user_start] != (u64)PERF_CONTEXT_USER)
		user_start++;
	joined->count = 0;
	vec_append(joined, sample->chain, user_start);
	if (recorded_calls) {
		add_recorded_calls(joined, sample, user_start);
	} else {
		outcome = unwinder_walk(&chains->unwinder,
					(struct address_space){thread->process->maps, thread->process->maps_version},
					sample, joined);
		chains->outcomes[outcome]++;
	}
	sample->chain = joined->at;
	sample->chain_length = (u32)joined->count;
	return outcome;
}
