/* The results: a count for each event and row, scaled for the time that it had no counter, and averaged over runs. */
#pragma once

#include "stat/events.h"
#include "stat/rows.h"

/* As the kernel gives it. The times are nanoseconds. */
struct reading {
	u64 value, enabled, running;
};

static inline void reading_add(struct reading *sum, struct reading more)
{
	sum->value += more.value;
	sum->enabled += more.enabled;
	sum->running += more.running;
}

/* Zero-initialise. */
struct mean {
	u64 count;
	double value, squares;
};

/* The standard error, which is 0 for fewer than two values. */
double mean_error(const struct mean *mean);

struct readings {
	struct reading sum;
	double scaled;
	u64 scaled_time; /* that `scaled` stands for */
};

struct count {
	struct readings latest; /* of the run or interval that is being read */
	struct readings all;	/* since counting began */

	struct mean mean;
	/* Summed over the runs. `watched` is `running` on every kind of core, and `span` what the values stand for. */
	u64 enabled, running, watched, span;
	u32 counters;
};

struct counts {
	const struct stat_options *options;
	stat_event_vec events;
	struct rows rows;
	bool of_tasks;
	bool sums_intervals;
	struct count *cells;
	struct mean elapsed; /* nanoseconds */
	u64_vec elapsed_by_run;
};

/* Release them even after a failure. */
int counts_init(struct counts *counts, struct stat_options *options, const struct target *target);
void counts_release(struct counts *counts);

static inline struct count *count_of(const struct counts *counts, const struct stat_event *event, size_t row)
{
	return &counts->cells[(size_t)(event - counts->events.at) * counts->rows.labels.count + row];
}

/* Give each counter's reading, and then end the run or interval. */
void count_add(struct count *count, struct reading reading);
void counts_end_run(struct counts *counts, u64 elapsed);
/* Forgets the runs so far. */
void counts_reset(struct counts *counts);
/* Makes one run of all the intervals so far. */
void counts_sum_intervals(struct counts *counts, u64 elapsed);

enum outcome { COUNTED, NOT_COUNTED, NOT_SUPPORTED, NOT_PERMITTED };

enum outcome count_outcome(const struct stat_event *event, const struct count *count);
