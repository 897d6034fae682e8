#include "export/timeline.h"

#include "base/sort.h"

void timeline_build(struct timeline *timeline, const struct exported *exported)
{
	const struct histogram *histogram = exported->histogram;
	const struct tally *tally = &histogram->profile->tally;
	u64 first = UINT64_MAX;

	*timeline = (struct timeline){0};
	vec_each (moment, &tally->moments)
		first = histogram_admits_row(histogram, moment->row) ? MIN(first, moment->time) : first;
	vec_each (moment, &tally->moments) {
		if (!histogram_admits_row(histogram, moment->row))
			continue;

		const struct circumstance *circumstance =
			&tally->circumstances.at[tally->rows.at[moment->row].key.circumstance].key;
		struct strip *strip = table_get(&timeline->strips, {circumstance->pid, circumstance->tid});

		strip->name = threads_comm(&histogram->profile->replay->session.threads, circumstance->comm);
		vec_push(&strip->ticks, {moment->time - first, moment->period,
					 exported->flame->node_of_call.at[histogram->call_of_row.at[moment->row]]});
		timeline->length = MAX(timeline->length, moment->time - first);
	}
	vec_each (strip, &timeline->strips)
		vec_sort_by_key(&strip->ticks);
}

void timeline_release(struct timeline *timeline)
{
	vec_each (strip, &timeline->strips)
		vec_release(&strip->ticks);
	table_release(&timeline->strips);
}
