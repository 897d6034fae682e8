#include "export/timeline.h"

#include "base/sort.h"

enum { MOST_PARTS = 250000 };

#define FINEST_GRAIN (250 * NS_PER_US)

/* A wait's sample comes at its end. */
static u64 start_of(const struct timeline *timeline, const struct moment *moment)
{
	return moment->time - (timeline->grain ? MIN(moment->period, moment->time) : 0);
}

static void add_ticks(struct timeline *timeline, struct strip *strip, struct tick tick)
{
	for (; timeline->grain && tick.period > timeline->grain;
	     tick.period -= timeline->grain, tick.time += timeline->grain)
		vec_push(&strip->ticks, {tick.time, timeline->grain, tick.node});
	vec_push(&strip->ticks, tick);
	timeline->length = MAX(timeline->length, tick.time);
}

void timeline_build(struct timeline *timeline, const struct exported *exported)
{
	const struct histogram *histogram = exported->histogram;
	const struct tally *tally = &histogram->profile->tally;
	u64 first = UINT64_MAX;
	double grain = 0;

	*timeline = (struct timeline){0};
	/* Not from the view's total, which in a damaged recording can wrap around. */
	for (size_t i = 0; histogram->view->has_waits && i < tally->moments.count; i++)
		grain += (double)tally->moments.at[i].period / MOST_PARTS;
	if (histogram->view->has_waits)
		timeline->grain = (u64)MIN(MAX(grain, FINEST_GRAIN), (double)INT64_MAX);
	vec_each (moment, &tally->moments)
		first = histogram_admits_row(histogram, moment->row) ? MIN(first, start_of(timeline, moment)) : first;
	vec_each (moment, &tally->moments) {
		if (!histogram_admits_row(histogram, moment->row))
			continue;

		const struct circumstance *circumstance =
			&tally->circumstances.at[tally->rows.at[moment->row].key.circumstance].key;
		struct strip *strip = table_get(&timeline->strips, {circumstance->pid, circumstance->tid});

		strip->name = threads_comm(&histogram->profile->replay->session.threads, circumstance->comm);
		timeline->samples++;
		add_ticks(timeline, strip,
			  (struct tick){start_of(timeline, moment) - first, moment->period,
					exported->flame->node_of_call.at[histogram->call_of_row.at[moment->row]]});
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
