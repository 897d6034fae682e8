#include "export/timeline.h"

#include "base/sort.h"

enum { MOST_PARTS = 250000, RECENT_TICKS = 1 << 16 };

#define FINEST_GRAIN (250 * NS_PER_US)

/* Where a row's samples go. */
struct route {
	u32 strip_plus_one; /* 0 if they are left out */
	u32 node;
};

struct builder {
	struct timeline *timeline;
	const struct tally *tally;
	struct route *routes; /* by row */
	u32 *recent;	      /* by a hash of the route: the index of what may be its last tick */
	u64 first;
};

static void find_routes(struct builder *builder, const struct exported *exported)
{
	const struct histogram *histogram = exported->histogram;

	for (u32 row = 0; row < builder->tally->rows.count; row++) {
		const struct circumstance *circumstance =
			&builder->tally->circumstances.at[builder->tally->rows.at[row].key.circumstance].key;

		if (!histogram_admits_row(histogram, row))
			continue;

		struct strip *strip = table_get(&builder->timeline->strips, {circumstance->pid, circumstance->tid});

		strip->name = threads_comm(&histogram->profile->replay->session.threads, circumstance->comm);
		builder->routes[row] = (struct route){table_id(&builder->timeline->strips, strip) + 1,
						      exported->flame->node_of_call.at[histogram->call_of_row.at[row]]};
	}
}

/* Not from the view's total, which in a damaged recording can wrap around. */
static u64 grain_of(const struct tally *tally)
{
	double grain = 0;

	vec_each (moment, &tally->moments)
		grain += (double)moment->period / (double)MOST_PARTS;
	return (u64)MIN(MAX(grain, FINEST_GRAIN), (double)INT64_MAX);
}

/* A wait's sample comes at its end. */
static u64 start_of(const struct timeline *timeline, const struct moment *moment)
{
	return moment->time - (timeline->grain ? MIN(moment->period, moment->time) : 0);
}

static void measure(struct builder *builder, u64 most_slices)
{
	struct timeline *timeline = builder->timeline;
	u64 last = 0, ticks = 0;

	vec_each (moment, &builder->tally->moments) {
		if (!builder->routes[moment->row].strip_plus_one)
			continue;

		u64 more = timeline->grain && moment->period ? (moment->period - 1) / timeline->grain : 0;

		timeline->samples++;
		ticks += 1 + more;
		builder->first = MIN(builder->first, start_of(timeline, moment));
		last = MAX(last, start_of(timeline, moment) + more * timeline->grain);
	}
	/* With too few samples in each, the slices would only show when the timer fired. */
	timeline->slices = most_slices ? MAX(MIN(ticks / 4, most_slices), 1) : 0;
	timeline->slice_length = most_slices ? range_end((last - builder->first) / timeline->slices, 1) : 0;
}

static void add_tick(struct builder *builder, struct route route, u64 time, u64 period)
{
	const struct timeline *timeline = builder->timeline;
	struct strip *strip = &timeline->strips.at[route.strip_plus_one - 1];
	u32 *recent = &builder->recent[hash_mix(route.strip_plus_one, route.node) % RECENT_TICKS];

	time = timeline->slices ? time / timeline->slice_length << 32 | route.node : time;
	if (timeline->slices && *recent < strip->ticks.count && strip->ticks.at[*recent].time == time) {
		strip->ticks.at[*recent].period += period;
		return;
	}
	*recent = (u32)strip->ticks.count;
	vec_push(&strip->ticks, {time, period, route.node});
}

static void join_within_slices(struct strip *strip)
{
	size_t kept = 0;

	vec_each (tick, &strip->ticks) {
		if (kept && strip->ticks.at[kept - 1].time == tick->time)
			strip->ticks.at[kept - 1].period += tick->period;
		else
			strip->ticks.at[kept++] = *tick;
	}
	strip->ticks.count = kept;
	vec_each (tick, &strip->ticks)
		tick->time >>= 32;
}

void timeline_build(struct timeline *timeline, const struct exported *exported, u64 most_slices)
{
	const struct tally *tally = &exported->histogram->profile->tally;
	AUTO_FREE struct route *routes = memory_zeroed(tally->rows.count, sizeof(*routes));
	AUTO_FREE u32 *recent = memory_zeroed(RECENT_TICKS, sizeof(*recent));
	struct builder builder = {timeline, tally, routes, recent, UINT64_MAX};

	*timeline = (struct timeline){.grain = exported->histogram->view->has_waits ? grain_of(tally) : 0};
	find_routes(&builder, exported);
	measure(&builder, most_slices);
	vec_each (moment, &tally->moments) {
		u64 time = start_of(timeline, moment) - builder.first, period = moment->period, grain = timeline->grain;

		if (!routes[moment->row].strip_plus_one)
			continue;
		for (; grain && period > grain; period -= grain, time += grain)
			add_tick(&builder, routes[moment->row], time, grain);
		add_tick(&builder, routes[moment->row], time, period);
	}
	vec_each (strip, &timeline->strips) {
		vec_sort_by_key(&strip->ticks);
		if (timeline->slices)
			join_within_slices(strip);
	}
}

void timeline_release(struct timeline *timeline)
{
	vec_each (strip, &timeline->strips)
		vec_release(&strip->ticks);
	table_release(&timeline->strips);
}
