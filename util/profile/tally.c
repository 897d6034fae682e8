#include "profile/tally.h"

static void add_branches(struct tally *tally, struct frames *frames, const struct replay_item *item, struct row_key key)
{
	for (u32 i = 0; i < item->sample.branch_count; i++) {
		const struct branch *branch = &item->sample.branches[i];

		key.frame = frames_at(frames, item->thread, cpumode_of_address(branch->from), branch->from);
		key.other_frame = frames_at(frames, item->thread, cpumode_of_address(branch->to), branch->to);
		key.branch_cycles = branch_cycles(branch);
		key.branch_prediction = (u8)branch_prediction(branch);
		weight_add(&table_get(&tally->rows, key)->weight, (struct weight){1, 1});
	}
}

static void add_sample(struct tally *tally, struct replay *replay, const struct replay_item *item)
{
	const struct sample *sample = &item->sample;
	const unsigned details = tally->options.details;
	struct weight weight = {tally->options.by_cost ? MAX(sample->weight, 1) : sample->period, 1};

	if (details & BY_BRANCH)
		weight = (struct weight){sample->branch_count, sample->branch_count};
	vec_grow_zeroed(&tally->totals, sample->event->index + 1);
	weight_add(&tally->totals.at[sample->event->index], weight);
	if (!filter_admits_thread(&replay->filter, &replay->session.threads, item->thread))
		return;

	struct row_key key = {
		.time = details & BY_TIME ? sample->time - sample->time % tally->options.time_slice : 0,
		.event = sample->event->index,
		.comm = details & BY_COMM ? item->thread->comm : 0,
		.pid = details & BY_PID ? sample->pid : 0,
		.tid = details & BY_TID ? sample->tid : 0,
		.cpu = details & BY_CPU ? sample->cpu : 0,
		.stack = NO_STACK,
	};

	if (details & BY_BRANCH) {
		add_branches(tally, &replay->frames, item, key);
		return;
	}
	key.frame = frames_at(&replay->frames, item->thread, sample->cpumode, sample->ip);
	key.other_frame =
		details & BY_DATA ? frames_at_data(&replay->frames, item->thread, sample->address) : key.frame;
	if (details & BY_STACK) {
		frames_of_chain(&replay->frames, item->thread, sample, tally->options.max_stack, &tally->chain);
		key.stack = stack_table_intern(&tally->stacks, &tally->chain, sample->tid);
	}
	weight_add(&table_get(&tally->rows, key)->weight, weight);
}

void tally_replay(struct tally *tally, struct replay *replay)
{
	for (struct replay_item item; replay_next(replay, &item);)
		if (item.thread && filter_admits_moment(&replay->filter, &item.sample))
			add_sample(tally, replay, &item);
	vec_grow_zeroed(&tally->totals, replay->recording->events.count);
}

void tally_release(struct tally *tally)
{
	table_release(&tally->rows);
	stack_table_release(&tally->stacks);
	vec_release(&tally->totals);
	vec_release(&tally->chain);
}
