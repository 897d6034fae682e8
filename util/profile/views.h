/* Which events a report shows together. A view is one table, with a set of weight columns for each member. */
#pragma once

#include "profile/tally.h"

enum { NOT_IN_VIEW = -1 };

struct view {
	const char *title;
	bool counts_time; /* its periods are nanoseconds */
	bool has_waits;
	u32 members;
	int *member_of;	       /* by event index. The kinds of core of a hybrid CPU make up one member. */
	struct weight *totals; /* by member */
	struct weight total;
	double clock_period; /* with waits: the mean of the samples of running time that it also has, or 0 */
};

typedef VEC(struct view) view_vec;

/* Views with no samples are left out. `grouping` is --group: by default, groups that were recorded as such. */
void views_build(view_vec *views, struct arena *arena, const struct recording *recording, const struct tally *tally,
		 enum choice grouping);
/* Puts running and waiting time together in a first view, if the recording has both. */
void views_add_wall_time(view_vec *views, struct arena *arena, const struct recording *recording,
			 const struct tally *tally);
