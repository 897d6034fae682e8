#include "profile/call-graph.h"

#include "base/sort.h"

/*
 * In caller order a line's own samples show their whole stack, and the samples that only pass through it show what
 * lies below its outermost call. In callee order every sample shows the way up from the line's innermost call.
 */
enum strand_kind { OWN_DOWNWARD, OTHERS_DOWNWARD, UPWARD };

/* Samples that are at one call of the histogram's tree. A node of the graph is the strands that have one site. */
struct strand {
	u64 key; /* site, then call: sorting brings together what merges */
	u64 kind;
	struct weight weight;
};

void call_graph_init(struct call_graph *graph, const struct histogram *histogram)
{
	*graph = (struct call_graph){.histogram = histogram};
	if (histogram->profile->options.graph.order == ORDER_CALLER &&
	    histogram->profile->options.graph.style != GRAPH_NONE)
		vec_grow_zeroed(&graph->own, histogram->calls.count);
}

void call_graph_release(struct call_graph *graph)
{
	vec_release(&graph->own);
	vec_release(&graph->strands);
	arena_release(&graph->arena);
}

u64 call_graph_threshold(const struct call_graph *graph, u64 siblings)
{
	const struct graph_options *options = &graph->histogram->profile->options.graph;
	u64 whole = options->style == GRAPH_FRACTAL ? siblings : graph->histogram->view->totals[0].period;

	return (u64)MIN((double)whole * options->threshold / 100, (double)INT64_MAX);
}

static u32 parent_of(const struct call_graph *graph, u32 call)
{
	return graph->histogram->tree.nodes.at[call].key.parent;
}

static void add_strand(struct call_graph *graph, u32 call, enum strand_kind kind, struct weight weight)
{
	const struct profile *profile = graph->histogram->profile;
	u32 site = graph->histogram->tree.nodes.at[call].key.item;

	if (weight.samples)
		vec_push(&graph->strands,
			 {(u64)(profile->options.graph.by_line ? site : profile->sites.table.at[site].function) << 32 |
				  call,
			  kind, weight});
}

static void add_downward(struct call_graph *graph, u32 call, enum strand_kind kind)
{
	struct weight own = graph->own.at[call];

	add_strand(graph, call, kind,
		   kind == OWN_DOWNWARD ? own : weight_less(graph->histogram->calls.at[call].total, own));
}

static void add_successors(struct call_graph *graph, struct strand strand)
{
	const struct call *calls = graph->histogram->calls.at;
	u32 call = (u32)strand.key;

	if (strand.kind != UPWARD)
		for (u32 child = calls[call].first_child; child != NO_CALL; child = calls[child].next_sibling)
			add_downward(graph, child, (enum strand_kind)strand.kind);
	else if (parent_of(graph, parent_of(graph, call)) != NO_STACK)
		add_strand(graph, parent_of(graph, call), UPWARD, strand.weight);
}

static void sort_and_merge(struct call_graph *graph, size_t first)
{
	struct strand *strands = graph->strands.at;
	size_t kept = first + 1;

	if (graph->strands.count < first + 2)
		return;
	sort_by_key(strands + first, graph->strands.count - first, sizeof(*strands));
	for (size_t i = first + 1; i < graph->strands.count; i++) {
		if (strands[i].key == strands[kept - 1].key && strands[i].kind == strands[kept - 1].kind)
			weight_add(&strands[kept - 1].weight, strands[i].weight);
		else
			strands[kept++] = strands[i];
	}
	graph->strands.count = kept;
}

/* Sums the strands from `*end` on that have one site, and steps past them. */
static struct weight take_site(const struct call_graph *graph, size_t *end, size_t limit)
{
	const struct strand *strands = graph->strands.at;
	struct weight sum = {0};

	for (u64 site = strands[*end].key >> 32; *end < limit && strands[*end].key >> 32 == site; ++*end)
		weight_add(&sum, strands[*end].weight);
	return sum;
}

static int heavier_first(const void *a, const void *b)
{
	const struct graph_node *first = a, *second = b;

	return COMPARE(second->total.period, first->total.period) ?: COMPARE(first->site, second->site);
}

/* Makes the node's children from the strands that start at `first`, and drops those strands. */
static void branch(struct call_graph *graph, struct graph_node *node, size_t first)
{
	struct weight below = {0};
	size_t count = 0;

	sort_and_merge(graph, first);

	const size_t limit = graph->strands.count;

	for (size_t end = first; end < limit; count++)
		weight_add(&below, take_site(graph, &end, limit));
	node->self = weight_less(node->total, below);
	node->children = arena_alloc(&graph->arena, count * sizeof(*node->children));
	for (size_t start = first, end = first; start < limit; start = end) {
		struct graph_node child = {
			&graph->histogram->profile->sites.table.at[graph->strands.at[start].key >> 32],
			take_site(graph, &end, limit)};

		if (child.total.period < call_graph_threshold(graph, below.period))
			continue;
		for (size_t i = start; i < end; i++)
			add_successors(graph, graph->strands.at[i]);
		branch(graph, &child, limit);
		node->children[node->child_count++] = child;
	}
	qsort(node->children, node->child_count, sizeof(*node->children), heavier_first);
	graph->strands.count = first;
}

static void start_downward(struct call_graph *graph, const struct entry *entry)
{
	const struct call *calls = graph->histogram->calls.at;
	u32 root = NO_CALL;

	each_call_of (id, entry, calls) {
		for (u32 up = id; calls[id].self.samples && up != NO_STACK; up = parent_of(graph, up)) {
			weight_add(&graph->own.at[up], calls[id].self);
			root = up;
		}
	}
	if (root != NO_CALL)
		add_successors(graph, (struct strand){root, OWN_DOWNWARD});
	each_call_of (id, entry, calls)
		if (profile_has_children(graph->histogram->profile) && calls[id].outer == NO_CALL)
			add_downward(graph, id, OTHERS_DOWNWARD);
}

static void forget_own(struct call_graph *graph, const struct entry *entry)
{
	each_call_of (id, entry, graph->histogram->calls.at)
		for (u32 up = id; up != NO_STACK && graph->own.at[up].samples; up = parent_of(graph, up))
			graph->own.at[up] = (struct weight){0};
}

static void start_upward(struct call_graph *graph, const struct entry *entry)
{
	const struct call *calls = graph->histogram->calls.at;
	bool children = profile_has_children(graph->histogram->profile);
	size_t kept = 0;

	each_call_of (id, entry, calls) {
		add_strand(graph, id, UPWARD, children ? calls[id].total : calls[id].self);
		/* Samples that reach this call start from here, not from the outer one. */
		if (children && calls[id].outer != NO_CALL)
			add_strand(graph, calls[id].outer, UPWARD, weight_less((struct weight){0}, calls[id].total));
	}
	sort_and_merge(graph, 0);
	vec_each (strand, &graph->strands)
		if (strand->weight.samples)
			graph->strands.at[kept++] = *strand;
	graph->strands.count = kept;
}

const struct graph_node *call_graph_of(struct call_graph *graph, const struct entry *entry)
{
	bool downward = graph->histogram->profile->options.graph.order == ORDER_CALLER;

	arena_release(&graph->arena);

	struct graph_node *root = ARENA_NEW(&graph->arena, struct graph_node);

	if (entry_period(graph->histogram, entry) < call_graph_threshold(graph, 0))
		return root;
	if (downward)
		start_downward(graph, entry);
	else
		start_upward(graph, entry);
	vec_each (strand, &graph->strands)
		weight_add(&root->total, strand->weight);
	branch(graph, root, 0);
	if (downward)
		forget_own(graph, entry);
	return root;
}
