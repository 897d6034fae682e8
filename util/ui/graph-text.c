#include "ui/graph-text.h"

#include "base/text.h"

#include <stdio.h>

#define MARGIN "            "
#define RAIL_GAP "          "

struct printer {
	struct output *output;
	const struct graph_options *options;
	const struct sites *sites;
	u64 view_period;
	struct buffer prefix; /* the margin, and a rail or a gap for each open fork */
};

static void add_value(const struct printer *printer, struct weight weight, u64 whole)
{
	double percent = percent_of(weight.period, whole);
	char text[32];

	if (printer->options->value == VALUE_PERCENT) {
		snprintf(text, sizeof(text), "%.2f%%", percent);
		output_add_heat(printer->output, percent, text);
	} else {
		buffer_add_decimal(&printer->output->text,
				   printer->options->value == VALUE_PERIOD ? weight.period : weight.samples, 0, ' ');
	}
}

static struct buffer *start_line(const struct printer *printer)
{
	buffer_add(&printer->output->text, printer->prefix.at, printer->prefix.size);
	return &printer->output->text;
}

static void add_label(const struct printer *printer, struct buffer *text, const struct site *site)
{
	site_add_name(text, site);
	if (printer->options->by_line && site->key.symbol) {
		buffer_add_char(text, ' ');
		site_add_line(text, printer->sites, site);
	}
}

static void add_name_line(const struct printer *printer, const struct graph_node *node)
{
	add_label(printer, &printer->output->text, node->site);
	buffer_add_char(&printer->output->text, '\n');
}

/* The only child, if all of the node's samples go there. */
static const struct graph_node *sole_child(const struct graph_node *node)
{
	return node->child_count == 1 && node->children[0].total.samples == node->total.samples ? node->children : NULL;
}

/* Lists what follows without a fork, and returns the last of it. */
static const struct graph_node *add_straight_run(const struct printer *printer, const struct graph_node *node)
{
	for (const struct graph_node *next; (next = sole_child(node)); node = next) {
		start_line(printer);
		add_name_line(printer, next);
	}
	return node;
}

static void add_branch_start(const struct printer *printer, bool last, struct weight weight, u64 whole)
{
	buffer_add_string(start_line(printer), last ? " --" : "|--");
	add_value(printer, weight, whole);
	buffer_add_string(&printer->output->text, "--");
}

/* `whole` is what percentages are of. */
static void add_fork(struct printer *printer, const struct graph_node *node, struct weight whole)
{
	bool fractal = printer->options->style == GRAPH_FRACTAL;
	size_t prefix_size = printer->prefix.size;
	size_t count = printer->options->limit ? MIN(node->child_count, printer->options->limit) : node->child_count;
	struct weight rest = whole;

	for (size_t i = 0; i < count; i++) {
		const struct graph_node *child = &node->children[i];

		rest = weight_less(rest, child->total);

		bool last = i + 1 == node->child_count && !(fractal && rest.period);

		buffer_add_string(start_line(printer), "|" RAIL_GAP "\n");
		add_branch_start(printer, last, child->total, whole.period);
		add_name_line(printer, child);
		buffer_add_string(&printer->prefix, last ? " " RAIL_GAP : "|" RAIL_GAP);
		child = add_straight_run(printer, child);
		add_fork(printer, child, fractal ? weight_less(child->total, child->self) : whole);
		printer->prefix.size = prefix_size;
		output_flush_if_full(printer->output);
	}
	if (fractal && count && rest.period) {
		add_branch_start(printer, true, rest, whole.period);
		buffer_add_string(&printer->output->text, "[...]\n");
	}
}

static void add_tree(struct printer *printer, const struct graph_node *root, bool sorted_by_symbol)
{
	struct weight whole =
		printer->options->style == GRAPH_FRACTAL ? root->total : (struct weight){printer->view_period, 0};
	const struct graph_node *trunk = sole_child(root), *fork = root;
	const struct graph_node *first = trunk && sorted_by_symbol ? sole_child(trunk) : trunk;

	buffer_add_string(&printer->prefix, MARGIN);
	if (first) {
		buffer_add_string(&printer->output->text, MARGIN "|\n" MARGIN "---");
		add_name_line(printer, first);
		buffer_add_string(&printer->prefix, "   ");
		fork = add_straight_run(printer, first);
	} else if (trunk) {
		fork = trunk;
	}
	add_fork(printer, fork, whole);
	if (first || fork->child_count)
		buffer_add_char(&printer->output->text, '\n');
}

struct path {
	u64 rank; /* sorts the heaviest first */
	struct weight weight;
	const char *text;
};

typedef VEC(struct path) path_vec;

struct path_walk {
	const struct printer *printer;
	path_vec paths;
	struct buffer text;
	struct arena arena;
	const char *before, *between;
	u64 threshold;
};

static void collect_paths(struct path_walk *walk, const struct graph_node *node)
{
	size_t size = walk->text.size;

	for (size_t i = 0; i < node->child_count; i++, walk->text.size = size) {
		const struct graph_node *child = &node->children[i];

		buffer_add_string(&walk->text, node->site ? walk->between : walk->before);

		size_t start = walk->text.size;

		add_label(walk->printer, &walk->text, child->site);
		buffer_mask_separator(&walk->text, start, *walk->between == ';' ? ";" : NULL, ':');
		collect_paths(walk, child);
		if (child->self.samples && child->self.period >= walk->threshold)
			vec_push(&walk->paths, {~child->self.period, child->self,
						arena_copy(&walk->arena, walk->text.at, walk->text.size)});
	}
}

static void add_paths(const struct printer *printer, const struct graph_node *root, u64 threshold)
{
	bool folded = printer->options->style == GRAPH_FOLDED;
	const char *indented = "\n" MARGIN "    ";
	struct path_walk walk = {printer, .before = folded ? " " : indented, .between = folded ? ";" : indented,
				 .threshold = threshold};

	collect_paths(&walk, root);
	vec_sort_by_key(&walk.paths);
	if (printer->options->limit)
		walk.paths.count = MIN(walk.paths.count, printer->options->limit);
	vec_each (path, &walk.paths) {
		buffer_add_string(&printer->output->text, folded ? "" : " " RAIL_GAP);
		add_value(printer, path->weight, printer->view_period);
		buffer_add_format(&printer->output->text, "%s\n%s", path->text, folded ? "" : "\n");
		output_flush_if_full(printer->output);
	}
	vec_release(&walk.paths);
	buffer_release(&walk.text);
	arena_release(&walk.arena);
}

void graph_text_add(struct output *output, struct call_graph *graph, const struct entry *entry)
{
	const struct profile *profile = graph->histogram->profile;
	struct printer printer = {output, &profile->options.graph, &profile->sites,
				  graph->histogram->view->totals[0].period};
	const struct graph_node *root = call_graph_of(graph, entry);
	const struct graph_node *trunk = sole_child(root);

	/* When the function is the line's first key, the graph need not start with it again. */
	bool repeats_line = !profile->options.fields && profile->options.sort &&
			    starts_with(profile->options.sort, "sym") && trunk &&
			    trunk->site->function == entry->subject.site->function;

	if (printer.options->style == GRAPH_FLAT || printer.options->style == GRAPH_FOLDED)
		add_paths(&printer, root, call_graph_threshold(graph, 0));
	else
		add_tree(&printer, root, repeats_line);
	buffer_release(&printer.prefix);
}
