/* The parts that a target's counts are shown in: one for all of it, or one for each CPU, core, socket or thread. */
#pragma once

#include "stat/options.h"

/* Zero-initialise. */
struct rows {
	string_vec labels;
	u32_vec of_cpu, of_task; /* the row, by CPU number and by position in the target's tasks */
	struct arena arena;
};

int rows_init(struct rows *rows, const struct target *target, enum split split);
void rows_release(struct rows *rows);
