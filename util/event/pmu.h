/* The machine's CPUs and their counters, from sysfs. $SYSFS_PATH stands in for /sys, as it does upstream. */
#pragma once

#include "base/vec.h"

int online_cpus(int_vec *cpus);

/* The counters of one kind of core. */
struct core_pmu {
	char *name;
	u32 type;
	int_vec cpus;
};

typedef VEC(struct core_pmu) core_pmu_vec;

/* Empty unless the CPU has several kinds of core. The one with the lowest CPU comes first. */
void hybrid_pmus(core_pmu_vec *pmus);
void core_pmus_release(core_pmu_vec *pmus);
