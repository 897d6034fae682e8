#include "profile/tally.h"

/* Comparing as bytes would wait for the narrow stores that have just made `b`. */
ALWAYS_INLINE bool circumstances_differ(const struct circumstance *a, struct circumstance b)
{
	return (a->time ^ b.time) | (a->event ^ b.event) | (a->comm ^ b.comm) |
	       (u32)((a->pid ^ b.pid) | (a->tid ^ b.tid) | (a->cpu ^ b.cpu)) | (a->trace ^ b.trace);
}

ALWAYS_INLINE u32 circumstance_id(struct tally *tally, struct circumstance now)
{
	if (unlikely(!tally->circumstances.count ||
		     circumstances_differ(&tally->circumstances.at[tally->last_circumstance].key, now))) {
		__auto_type found = table_get(&tally->circumstances, now);

		tally->last_circumstance = table_id(&tally->circumstances, found);
	}
	return tally->last_circumstance;
}

static void add_branches(struct tally *tally, struct frames *frames, const struct replay_item *item,
			 struct circumstance circumstance)
{
	for (u32 i = 0; i < item->sample.branch_count; i++) {
		const struct branch *branch = &item->sample.branches[i];
		u32 from = frames_at(frames, item->thread, cpumode_of_address(branch->from), branch->from);
		u32 to = frames_at(frames, item->thread, cpumode_of_address(branch->to), branch->to);

		circumstance.branch_cycles = branch_cycles(branch);
		circumstance.branch_prediction = (u8)branch_prediction(branch);

		u32 id = circumstance_id(tally, circumstance);

		weight_add(&table_get(&tally->rows, {id, from, to, NO_STACK})->weight, (struct weight){1, 1});
	}
}

/* Without stacks a frame mostly has one row, which is nearer to hand than the table's index. */
ALWAYS_INLINE struct row *row_for(struct tally *tally, struct row wanted)
{
	if (wanted.key.stack != NO_STACK)
		return table_get(&tally->rows, wanted.key);
	vec_grow_zeroed(&tally->row_of_frame, wanted.key.frame + 1);

	u32 *last = &tally->row_of_frame.at[wanted.key.frame];
	struct row *row = *last ? &tally->rows.at[*last - 1] : NULL;

	if (!row || row->key.circumstance != wanted.key.circumstance ||
	    row->key.other_frame != wanted.key.other_frame) {
		row = table_get(&tally->rows, wanted.key);
		*last = table_id(&tally->rows, row) + 1;
	}
	return row;
}

void tally_add(struct tally *tally, struct replay *replay, const struct replay_item *item)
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

	struct circumstance circumstance = {
		.time = details & BY_TIME ? sample->time - sample->time % tally->options.time_slice : 0,
		.event = sample->event->index,
		.comm = details & BY_COMM ? item->thread->comm : 0,
		.pid = details & BY_PID ? sample->pid : 0,
		.tid = details & BY_TID ? sample->tid : 0,
		.cpu = details & BY_CPU ? sample->cpu : 0,
	};

	if (details & BY_BRANCH) {
		add_branches(tally, &replay->frames, item, circumstance);
		return;
	}
	if (unlikely(details & (BY_TRACE | BY_FIELDS)))
		circumstance.trace = details & BY_FIELDS ? field_keys_intern(tally->options.fields, &replay->traces,
									     item, details & BY_TRACE) :
							   traces_intern_text(&replay->traces, item->thread, sample);

	u32 id = circumstance_id(tally, circumstance), stack = NO_STACK;
	u32 frame = frames_at(&replay->frames, item->thread, sample->cpumode, sample->ip);
	u32 data = details & BY_DATA ? frames_at_data(&replay->frames, item->thread, sample->address) : frame;

	if (details & BY_STACK) {
		frames_of_chain(&replay->frames, item->thread, sample, tally->options.max_stack, &tally->chain);
		stack = stack_table_intern(&tally->stacks, &tally->chain, sample->tid);
	}

	struct row *row = row_for(tally, (struct row){{id, frame, data, stack}});

	weight_add(&row->weight, weight);
	if (unlikely(tally->options.keeps_moments))
		vec_push(&tally->moments, {sample->time, weight.period, table_id(&tally->rows, row)});
}

/* `copies` has, by stack of `other`, its id in the tally plus one. */
static u32 copy_stack(struct tally *tally, const struct tally *other, u32 stack, u32_vec *copies)
{
	if (stack != NO_STACK && !copies->at[stack]) {
		const struct stack_node *node = &other->stacks.nodes.at[stack];

		copies->at[stack] =
			1 + stack_table_push(&tally->stacks, copy_stack(tally, other, node->key.parent, copies),
					     node->key.item);
	}
	return stack == NO_STACK ? NO_STACK : copies->at[stack] - 1;
}

/*
 * Keeps whole samples, rounding up or down by chance. So no kind of row is favoured however small its weight, and
 * rows die out.
 */
static struct weight weight_thinned(struct weight weight, double share)
{
	u64 samples = (u64)((double)weight.samples * share + drand48());

	if (samples >= weight.samples)
		return weight;
	return (struct weight){(u64)((double)weight.period / (double)weight.samples * (double)samples), samples};
}

void tally_merge(struct tally *tally, const struct tally *other, double share)
{
	AUTO_VEC u32_vec copies = {0};
	AUTO_VEC VEC(struct weight) rowless = {0}; /* by event: what the filter left out */

	vec_grow_zeroed(&copies, other->stacks.nodes.count);
	vec_grow_zeroed(&tally->totals, other->totals.count);
	vec_append(&rowless, other->totals.at, other->totals.count);
	vec_each (row, &other->rows) {
		struct circumstance circumstance = other->circumstances.at[row->key.circumstance].key;
		struct weight weight = weight_thinned(row->weight, share);

		rowless.at[circumstance.event] = weight_less(rowless.at[circumstance.event], row->weight);
		if (!weight.samples)
			continue;

		u32 id = circumstance_id(tally, circumstance),
		    stack = copy_stack(tally, other, row->key.stack, &copies);

		weight_add(&table_get(&tally->rows, {id, row->key.frame, row->key.other_frame, stack})->weight, weight);
		weight_add(&tally->totals.at[circumstance.event], weight);
	}
	for (size_t event = 0; event < rowless.count; event++)
		weight_add(&tally->totals.at[event], weight_thinned(rowless.at[event], share));
}

void tally_replay(struct tally *tally, struct replay *replay)
{
	frames_defer_names(&replay->frames);
	for (struct replay_item item; replay_next(replay, &item);)
		if (item.thread && filter_admits_moment(&replay->filter, &item.sample))
			tally_add(tally, replay, &item);
	vec_grow_zeroed(&tally->totals, replay->recording->events.count);
}

void tally_release(struct tally *tally)
{
	table_release(&tally->rows);
	table_release(&tally->circumstances);
	stack_table_release(&tally->stacks);
	vec_release(&tally->totals);
	vec_release(&tally->moments);
	vec_release(&tally->chain);
	vec_release(&tally->row_of_frame);
	*tally = (struct tally){tally->options};
}
