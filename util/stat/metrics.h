/* The figure that is shown beside a count: a rate, or its ratio to another count. */
#pragma once

#include "stat/counts.h"

struct metric {
	const char *unit; /* NULL if there is none */
	double value;
	enum { METRIC_RATE, METRIC_RATIO, METRIC_PERCENT } kind;
};

struct metric metric_of(const struct counts *counts, const struct stat_event *event, size_t row);
