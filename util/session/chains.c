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

static bool has_recorded_calls(const struct sample *sample)
{
	return sample->branch_count && sample->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/* Where no interrupt took the sample, arm64's kernel gives the place, and then finds it again as a return address. */
static bool repeats_first_frame(const struct sample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;

	return sample->chain_length > 2 && sample->chain[1] == sample->chain[2] &&
	       sample->chain[0] == (u64)PERF_CONTEXT_KERNEL &&
	       (attr->type == PERF_TYPE_TRACEPOINT ||
		(attr->type == PERF_TYPE_SOFTWARE && attr->config > PERF_COUNT_SW_TASK_CLOCK));
}

static void add_frame_pointer_chain(struct unwinder *unwinder, struct address_space space, const struct sample *sample,
				    u32 user_start, u64_vec *joined)
{
	u32 callers = MIN(user_start + 2, sample->chain_length);
	u64 caller = callers == user_start + 2 && event_needs_unwinding(sample->event) ?
			     unwinder_leaf_caller(unwinder, space, sample, sample->chain[user_start + 1]) :
			     0;

	vec_append(joined, sample->chain + user_start, callers - user_start);
	if (caller)
		vec_push(joined, caller);
	vec_append(joined, sample->chain + callers, sample->chain_length - callers);
}

enum stack_outcome chains_join(struct chains *chains, const struct thread *thread, const struct sample *sample,
			       u64_vec *joined)
{
	struct address_space space = {thread->process->maps, thread->process->maps_version};
	u32 kernel_start = 0, user_start = chain_kernel_part(sample->chain, sample->chain_length);

	if (user_start > 2 && repeats_first_frame(sample)) {
		vec_push(joined, (u64)PERF_CONTEXT_KERNEL);
		kernel_start = 2;
	}
	vec_append(joined, sample->chain + kernel_start, user_start - kernel_start);
	if (has_recorded_calls(sample))
		add_recorded_calls(joined, sample, user_start);
	else if (event_copies_stacks(sample->event))
		return unwinder_walk(&chains->unwinder, space, sample, joined);
	else
		add_frame_pointer_chain(&chains->unwinder, space, sample, user_start, joined);
	return STACK_WHOLE;
}

enum stack_outcome chains_complete(struct chains *chains, const struct thread *thread, struct sample *sample)
{
	if (likely(!has_recorded_calls(sample) && !event_needs_unwinding(sample->event) &&
		   !repeats_first_frame(sample)))
		return STACK_WHOLE;
	chains->joined.count = 0;

	enum stack_outcome outcome = chains_join(chains, thread, sample, &chains->joined);

	chains->outcomes[outcome] += event_copies_stacks(sample->event) && !has_recorded_calls(sample);
	sample->chain = chains->joined.at;
	sample->chain_length = (u32)chains->joined.count;
	return outcome;
}
