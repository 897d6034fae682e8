/* The machine's CPUs and their counters, from sysfs. $SYSFS_PATH stands in for /sys, as it does upstream. */
#pragma once

#include "base/vec.h"

const char *sysfs_root(void);
int online_cpus(int_vec *cpus);

struct pmu {
	const char *name, *folder;
	u32 type;
	int_vec cpus;	    /* where its events are opened; empty for everywhere */
	bool core;	    /* the counters of one kind of core */
	bool whole_machine; /* it belongs to no core, so it cannot follow a task */
};

/* Zero-initialise. */
struct pmus {
	VEC(struct pmu) all; /* the cores' come first, by their lowest CPU */
	size_t core_kinds;
	bool loaded;
	struct arena arena;
};

/* Reads sysfs on the first call. Returns `pmus`. */
struct pmus *pmus_loaded(struct pmus *pmus);
void pmus_release(struct pmus *pmus);

/* How much of the name it shares with its like: "uncore_imc" of "uncore_imc_0". */
size_t pmu_family_length(const struct pmu *pmu);
/* The shell pattern may leave out "uncore_" and the number. */
bool pmu_matches(const struct pmu *pmu, const char *pattern);

/* An event that the kernel has named. */
struct pmu_alias {
	const char *terms;
	const char *scale, *unit; /* or NULL */
};

void pmu_aliases(struct arena *arena, const struct pmu *pmu, string_vec *names);
/* Case does not matter. */
bool pmu_find_alias(struct arena *arena, const struct pmu *pmu, const char *name, struct pmu_alias *alias);

/* Where a term's value goes. */
struct pmu_field {
	int word; /* 0 for config, 1 for config1, ... */
	u64 bits; /* 0 if the kernel describes it in a way that we do not know */
};

void pmu_fields(struct arena *arena, const struct pmu *pmu, string_vec *names);
bool pmu_find_field(const struct pmu *pmu, const char *name, struct pmu_field *field);
/* The number of "config", "config1", ...; or -1. */
int config_word(const char *name);
