/* The events that work on this machine, for perf list. */
#pragma once

#include "base/vec.h"

/* In the order in which they are listed. */
enum event_kind {
	KIND_HARDWARE,
	KIND_SOFTWARE,
	KIND_CACHE,
	KIND_PMU,
	KIND_VENDOR,
	KIND_RAW,	 /* a syntax, not a name */
	KIND_BREAKPOINT, /* likewise */
	KIND_TRACEPOINT,
	KIND_COUNT,
};

struct listed_event {
	enum event_kind kind;
	const char *name;
	bool needs_privileges;
	/* These may be NULL. */
	const char *other_name, *pmu, *description, *encoding, *scale_and_unit;
};

struct catalogue_query {
	char **words;	  /* kinds and patterns, ending with NULL; none for everything */
	const char *pmu;  /* a pattern, or NULL */
	bool every_pmu;	  /* uncore_imc_0, uncore_imc_1, ... rather than uncore_imc */
	bool lenient;	  /* a kind that only upstream lists is empty, rather than an error */
	bool with_fields; /* of each tracepoint, as its encoding */
};

/* Zero-initialise. */
struct catalogue {
	VEC(struct listed_event) events; /* by kind, then by PMU and name */
	struct arena arena;
};

int catalogue_fill(struct catalogue *catalogue, const struct catalogue_query *query);
void catalogue_release(struct catalogue *catalogue);
