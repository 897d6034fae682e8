/* Which samples a command looks at. */
#pragma once

#include "base/options.h"
#include "session/frames.h"

/* As given: comma-separated lists, where "file://PATH" stands for the lines of a file. */
struct filter_options {
	const char *comms, *dsos, *symbols, *pids, *tids, *cpus, *time;
	bool hide_kernel, hide_user;
};

struct time_range {
	u64 first, last;
};

/* From the first sample to the last. False if the recording does not state it. */
bool recorded_time_range(const struct recording *recording, struct time_range *whole);

/* An empty list lets everything through. */
struct filter {
	string_vec comms, dsos, symbols;
	int_vec pids, tids, cpus;
	VEC(struct time_range) times;
	bool hide_kernel, hide_user;
	struct arena arena;
};

/* Release the filter even after a failure. */
int filter_init(struct filter *filter, const struct filter_options *options, const struct recording *recording);
void filter_release(struct filter *filter);

/* By time and cpu. Samples outside these do not count toward a report's total either. */
bool filter_admits_moment(const struct filter *filter, const struct sample *sample);
bool filter_admits_comm(const struct filter *filter, const char *comm);
bool filter_admits_thread(const struct filter *filter, const struct threads *threads, const struct thread *thread);
/* `symbol` is NULL for code with no name. */
bool filter_admits_code(const struct filter *filter, const struct dso *dso, struct symbol *symbol);

static inline bool filter_has_frames(const struct filter *filter)
{
	return filter->dsos.count || filter->symbols.count || filter->hide_kernel || filter->hide_user;
}
