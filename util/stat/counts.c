#include "stat/counts.h"

#include "base/text.h"

#include <math.h>

static void mean_add(struct mean *mean, double value)
{
	double step = value - mean->value;

	mean->value += step / (double)++mean->count;
	mean->squares += step * (value - mean->value);
}

double mean_error(const struct mean *mean)
{
	return mean->count < 2 ? 0 : sqrt(mean->squares / (double)(mean->count - 1) / (double)mean->count);
}

static size_t cell_count(const struct counts *counts)
{
	return counts->events.count * counts->rows.labels.count;
}

int counts_init(struct counts *counts, struct stat_options *options, const struct target *target)
{
	*counts = (struct counts){options, .of_tasks = !target->system_wide};
	if (stat_events_choose(options, target->system_wide, &counts->events) ||
	    rows_init(&counts->rows, target, options->split))
		return -1;
	counts->cells = memory_zeroed(MAX(cell_count(counts), 1), sizeof(*counts->cells));
	return 0;
}

void counts_release(struct counts *counts)
{
	vec_release(&counts->events);
	rows_release(&counts->rows);
	free(counts->cells);
	vec_release(&counts->elapsed_by_run);
}

static double stretched(double value, u64 from_time, u64 to_time)
{
	return from_time && from_time < to_time ? value * (double)to_time / (double)from_time : value;
}

/* Each counter is scaled by itself, because CPUs and threads differ in both their rates and their shares. */
static void readings_add(struct readings *readings, struct reading reading)
{
	reading_add(&readings->sum, reading);
	readings->scaled += stretched((double)reading.value, reading.running, reading.enabled);
	readings->scaled_time += reading.running ? reading.enabled : 0;
}

void count_add(struct count *count, struct reading reading)
{
	readings_add(&count->latest, reading);
	readings_add(&count->all, reading);
}

static bool same_but_for_pmu(const struct stat_event *a, const struct stat_event *b)
{
	return stat_event_is_hybrid(b) &&
	       string_equal(strchr(a->name, '/') ?: a->name, strchr(b->name, '/') ?: b->name);
}

/* How often the same event has been asked for before, on the same cores. */
static size_t repetition(const struct counts *counts, const struct stat_event *event)
{
	size_t before = 0;

	for (const struct stat_event *other = counts->events.at; other < event; other++)
		before += other->spec->cpus == event->spec->cpus && same_but_for_pmu(event, other);
	return before;
}

/*
 * A task's counter for one kind of core also stands still while the task is on another kind, where there is nothing
 * to make up for. Only the time that no kind counted was lost; and that is unknown unless each was asked to.
 */
static u64 time_watched_on_any_core(const struct counts *counts, const struct stat_event *event, size_t row)
{
	u64 enabled = count_of(counts, event, row)->latest.sum.enabled, watched = 0;
	size_t kinds = 0;

	vec_each (other, &counts->events) {
		if (same_but_for_pmu(event, other) && other->access != ACCESS_UNSUPPORTED &&
		    repetition(counts, other) == repetition(counts, event)) {
			watched += count_of(counts, other, row)->latest.sum.running;
			kinds++;
		}
	}
	return kinds < MAX(counts->options->events.pmus.core_kinds, 2) ? UINT64_MAX : MIN(watched, enabled);
}

static void end_count(const struct counts *counts, const struct stat_event *event, size_t row)
{
	struct count *count = count_of(counts, event, row);
	struct reading sum = count->latest.sum;
	double value = stretched(count->latest.scaled, count->latest.scaled_time, sum.enabled),
	       span = (double)sum.enabled;
	u64 watched = sum.running;

	if (counts->of_tasks && stat_event_is_hybrid(event)) {
		u64 anywhere = time_watched_on_any_core(counts, event, row);

		value = stretched((double)sum.value, anywhere, sum.enabled);
		span = stretched((double)sum.running, anywhere, sum.enabled);
		watched = anywhere == UINT64_MAX ? sum.running : anywhere;
	}
	if (watched || !sum.enabled)
		mean_add(&count->mean, counts->options->no_scale ? (double)sum.value : value);
	count->enabled += sum.enabled;
	count->running += sum.running;
	count->watched += watched;
	count->span += counts->options->no_scale ? sum.running : (u64)span;
}

void counts_end_run(struct counts *counts, u64 elapsed)
{
	vec_each (event, &counts->events)
		for (size_t row = 0; row < counts->rows.labels.count; row++)
			end_count(counts, event, row);
	for (struct count *count = counts->cells; count < counts->cells + cell_count(counts); count++)
		count->latest = (struct readings){0};
	mean_add(&counts->elapsed, (double)elapsed);
	vec_push(&counts->elapsed_by_run, elapsed);
}

void counts_reset(struct counts *counts)
{
	for (size_t i = 0; i < cell_count(counts); i++)
		counts->cells[i] = (struct count){.all = counts->cells[i].all, .counters = counts->cells[i].counters};
	counts->elapsed = (struct mean){0};
	counts->elapsed_by_run.count = 0;
}

void counts_sum_intervals(struct counts *counts, u64 elapsed)
{
	counts_reset(counts);
	for (size_t i = 0; i < cell_count(counts); i++)
		counts->cells[i].latest = counts->cells[i].all;
	counts_end_run(counts, elapsed);
	counts->sums_intervals = true;
}

enum outcome count_outcome(const struct stat_event *event, const struct count *count)
{
	if (event->access == ACCESS_UNSUPPORTED)
		return NOT_SUPPORTED;
	if (event->access == ACCESS_DENIED || (event->access == ACCESS_IF_IN_USER && count->mean.value == 0))
		return NOT_PERMITTED;
	return count->running ? COUNTED : NOT_COUNTED;
}
