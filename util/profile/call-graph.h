/* The call graph under one line of a report, cut at the threshold. It is merged from the histogram's tree on demand. */
#pragma once

#include "profile/histogram.h"

struct graph_node {
	const struct site *site; /* NULL for the root */
	struct weight total;
	struct weight self;	     /* of the stacks that end here */
	struct graph_node *children; /* those that pass the threshold, heaviest first */
	size_t child_count;
};

struct call_graph {
	const struct histogram *histogram;
	VEC(struct weight) own; /* by call: the weight below it of the current line's own samples */
	VEC(struct strand) strands;
	struct arena arena;
};

void call_graph_init(struct call_graph *graph, const struct histogram *histogram);
void call_graph_release(struct call_graph *graph);

/* Valid until the next call. */
const struct graph_node *call_graph_of(struct call_graph *graph, const struct entry *entry);

/* The least period that is shown among branches that together weigh `siblings`. */
u64 call_graph_threshold(const struct call_graph *graph, u64 siblings);
