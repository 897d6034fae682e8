/* Two profiles, line against line. Functions are matched by name, across renamed and rebuilt files. */
#pragma once

#include "profile/flame.h"

enum { BEFORE, AFTER };

struct compared_line {
	const char **cells;	/* by position in the profiles' `order`; NULL for weights */
	const char *exact_name; /* with parameters; NULL unless the lines have a symbol */
	struct weight weights[SIDES];
};

/* One event that both have. */
struct compared_event {
	const struct view *views[SIDES];
	VEC(struct compared_line) lines;
	struct weight totals[SIDES]; /* of the lines, so of what passes the filters */
};

struct comparison {
	const struct profile *profiles[SIDES];
	VEC(struct label) labels[SIDES]; /* by site, and equal for what is matched */
	string_vec exact_names[SIDES];	 /* by site */
	VEC(struct compared_event) events;
	struct arena arena;
};

/*
 * The profiles must have been built with the same options. A file that passes their filter lets its counterpart's
 * sites pass too. Release it even after a failure.
 */
int comparison_build(struct comparison *comparison, const struct profile *before, const struct profile *after);
void comparison_release(struct comparison *comparison);

/* Whether sampling alone could well make such a difference: it is within three standard deviations. */
bool change_is_noise(const struct weight weights[SIDES], const struct view *const views[SIDES]);
