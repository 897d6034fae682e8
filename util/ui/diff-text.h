/* `perf diff` as a table: ours, in absolute terms, or one of upstream's. */
#pragma once

#include "profile/comparison.h"
#include "ui/output.h"

enum computation { COMPUTE_CHANGE, COMPUTE_DELTA, COMPUTE_DELTA_ABS, COMPUTE_RATIO, COMPUTE_WEIGHTED };

struct diff_text_options {
	enum computation computation;
	u64 factors[SIDES]; /* of COMPUTE_WEIGHTED */
	const char *separator;
	double percent_limit;
	bool baseline_only, show_period, quiet;
};

/* Takes a struct diff_text_options: "delta" or "wdiff:1,2". */
option_setter diff_text_set_computation;

/* Sorts the comparison's lines. */
void diff_text_print(struct output *output, struct comparison *comparison, const struct diff_text_options *options);
