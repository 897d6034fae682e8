#include "stat/metrics.h"

#include "base/text.h"

#define HARDWARE(part, whole) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##part, PERF_COUNT_HW_##whole
#define LOAD_MISSES(cache)                                                                       \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, \
		PERF_COUNT_HW_CACHE_##cache

static const struct ratio {
	u32 type, part, whole;
	const char *unit;
} ratios[] = {
	{HARDWARE(INSTRUCTIONS, CPU_CYCLES), "insn per cycle"},
	{HARDWARE(BRANCH_MISSES, BRANCH_INSTRUCTIONS), "of all branches"},
	{HARDWARE(CACHE_MISSES, CACHE_REFERENCES), "of all cache refs"},
	{HARDWARE(STALLED_CYCLES_FRONTEND, CPU_CYCLES), "frontend cycles idle"},
	{HARDWARE(STALLED_CYCLES_BACKEND, CPU_CYCLES), "backend cycles idle"},
	{LOAD_MISSES(L1D), "of all L1-dcache accesses"},
	{LOAD_MISSES(L1I), "of all L1-icache accesses"},
	{LOAD_MISSES(LL), "of all LL-cache accesses"},
	{LOAD_MISSES(DTLB), "of all dTLB cache accesses"},
	{LOAD_MISSES(ITLB), "of all iTLB cache accesses"},
};

/* 0 if it was not counted. */
static double value_of(const struct counts *counts, const struct stat_event *event, size_t row)
{
	const struct count *count = count_of(counts, event, row);

	return count_outcome(event, count) == COUNTED ? count->mean.value : 0;
}

static bool same_cgroup(const struct stat_event *a, const struct stat_event *b)
{
	return string_equal(a->spec->cgroup ?: "", b->spec->cgroup ?: "");
}

static bool same_scope(const struct stat_event *a, const struct stat_event *b)
{
	return same_cgroup(a, b) && a->attr.config >> 32 == b->attr.config >> 32 &&
	       a->attr.exclude_user == b->attr.exclude_user && a->attr.exclude_kernel == b->attr.exclude_kernel &&
	       a->attr.exclude_host == b->attr.exclude_host && a->attr.exclude_guest == b->attr.exclude_guest;
}

static const struct stat_event *leader_of(const struct stat_event *event)
{
	while (!event->spec->group_size)
		event--;
	return event;
}

/* One in the event's own group is best, since that was counted at the same moments. */
static double whole_of(const struct counts *counts, const struct stat_event *event, const struct ratio *ratio,
		       size_t row)
{
	double whole = 0;

	vec_each (other, &counts->events)
		if (stat_event_is(other, ratio->type, ratio->whole) && same_scope(event, other) &&
		    (whole == 0 || leader_of(other) == leader_of(event)))
			whole = value_of(counts, other, row);
	return whole;
}

/* The nanoseconds of CPU time in which the event was counted, or 0 if no clock was. */
static double time_of(const struct counts *counts, const struct stat_event *event, size_t row)
{
	const struct count *count = count_of(counts, event, row);

	vec_each (clock, &counts->events) {
		if (!attr_is_clock(&clock->attr) || !same_cgroup(event, clock) || value_of(counts, clock, row) == 0)
			continue;
		if (event->spec->whole_machine)
			return counts->elapsed.value;
		return stat_event_is_hybrid(event) || counts->options->no_scale ?
			       (double)count->span / (double)count->mean.count :
			       value_of(counts, clock, row);
	}
	return 0;
}

static struct metric rate(double per_second)
{
	static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
	size_t unit = 0;

	for (; per_second >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		per_second /= 1000;
	return (struct metric){units[unit], per_second};
}

struct metric metric_of(const struct counts *counts, const struct stat_event *event, size_t row)
{
	double value = value_of(counts, event, row);

	if (count_outcome(event, count_of(counts, event, row)) != COUNTED || event->spec->unit)
		return (struct metric){0};
	if (attr_is_clock(&event->attr))
		return (struct metric){"CPUs utilized", value / MAX(counts->elapsed.value, 1)};
	for (const struct ratio *ratio = ratios; ratio < ratios + ARRAY_SIZE(ratios); ratio++) {
		double whole = stat_event_is(event, ratio->type, ratio->part) ? whole_of(counts, event, ratio, row) : 0;

		if (whole > 0 && stat_event_is(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS))
			return (struct metric){ratio->unit, value / whole, METRIC_RATIO};
		if (whole > 0)
			return (struct metric){ratio->unit, 100 * value / whole, METRIC_PERCENT};
	}

	double time = time_of(counts, event, row);

	if (time == 0)
		return (struct metric){0};
	/* The clocks run at every level, so only the cycles of every level make a frequency. */
	if (stat_event_is(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES) && !event->attr.exclude_kernel &&
	    !event->attr.exclude_user)
		return (struct metric){"GHz", value / time};
	return rate(value * (double)NS_PER_SECOND / time);
}
