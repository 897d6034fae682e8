#include "browser/outline.h"

static void forget_rows(struct outline *outline)
{
	vec_each (made, &outline->made)
		vec_release(&made->rows);
	table_release(&outline->made);
}

void outline_release(struct outline *outline)
{
	forget_rows(outline);
	table_release(&outline->folds);
	call_graph_release(&outline->graph);
}

bool outline_has_graphs(const struct outline *outline)
{
	return outline->browser->profile->options.graph.style != GRAPH_NONE;
}

u64 outline_identity(const struct outline *outline, size_t line)
{
	const struct entry *entry = outline->browser->lines.at[line];
	u64 identity = 0;

	for (size_t i = 0; i < outline->browser->profile->order.count; i++)
		if (entry->cells[i])
			identity = hash_mix(identity, hash_bytes(entry->cells[i], strlen(entry->cells[i])));
	return identity;
}

/* `otherwise` is what follows from the rows above. */
static enum fold fold_of(const struct outline *outline, u64 identity, enum fold otherwise)
{
	__auto_type found = table_find(&outline->folds, identity);

	return found ? found->fold : otherwise;
}

/* A run of calls with no fork is one branch, and is not indented further. */
static void add_branches(const struct outline *outline, outline_row_vec *rows, const struct graph_node *fork,
			 struct outline_row above, bool all_open)
{
	for (size_t i = 0; i < fork->child_count; i++) {
		const struct graph_node *node = &fork->children[i];
		const struct site_key *key = &node->site->key;
		struct outline_row row = {hash_mix(above.identity ^ key->line, (uintptr_t)key->symbol ^ key->offset),
					  node->site, node->total.period, above.depth + 1};
		enum fold fold = fold_of(outline, row.identity,
					 all_open		? FOLD_ALL_OPEN :
					 fork->child_count == 1 ? FOLD_OPEN :
								  FOLD_CLOSED);

		row.mark = (char)(!node->child_count ? ' ' : fold == FOLD_CLOSED ? '+' : '-');
		vec_push(rows, row);
		if (fold == FOLD_CLOSED)
			continue;
		for (; node->child_count == 1; node = node->children)
			vec_push(rows,
				 {row.identity, node->children->site,
				  node->children->total.period == node->total.period ? 0 : node->children->total.period,
				  row.depth, ' '});
		add_branches(outline, rows, node, row, fold == FOLD_ALL_OPEN);
	}
}

const outline_row_vec *outline_rows(struct outline *outline, size_t line)
{
	const struct histogram *histogram = &outline->browser->histogram;
	const struct entry *entry = outline->browser->lines.at[line];

	if (outline->generation != outline->browser->generation) {
		outline->generation = outline->browser->generation;
		forget_rows(outline);
		call_graph_release(&outline->graph);
		call_graph_init(&outline->graph, histogram);
	}

	outline_row_vec *rows = &table_get(&outline->made, entry)->rows;

	if (rows->count)
		return rows;

	struct outline_row own = {outline_identity(outline, line), entry->subject.site, .mark = ' '};
	enum fold fold = fold_of(outline, own.identity, outline->all_open ? FOLD_ALL_OPEN : FOLD_CLOSED);

	if (outline_has_graphs(outline) && entry_period(histogram, entry) >= call_graph_threshold(&outline->graph, 0))
		own.mark = fold == FOLD_CLOSED ? '+' : '-';
	vec_push(rows, own);
	if (own.mark == '-')
		add_branches(outline, rows, call_graph_of(&outline->graph, entry), own, fold == FOLD_ALL_OPEN);
	return rows;
}

void outline_fold(struct outline *outline, struct position position, enum fold fold)
{
	table_get(&outline->folds, outline_rows(outline, position.line)->at[position.row].identity)->fold = fold;
	table_get(&outline->made, outline->browser->lines.at[position.line])->rows.count = 0;
}

void outline_fold_all(struct outline *outline, bool open)
{
	outline->all_open = open;
	table_release(&outline->folds);
	forget_rows(outline);
}

long outline_step(struct outline *outline, struct position *position, long rows)
{
	long moved = 0;

	for (; moved < rows; moved++) {
		if (position->row + 1 < outline_rows(outline, position->line)->count)
			position->row++;
		else if (position->line + 1 < outline->browser->lines.count)
			*position = (struct position){position->line + 1, 0};
		else
			break;
	}
	for (; moved > rows && (position->row || position->line); moved--) {
		if (!position->row)
			position->row = outline_rows(outline, --position->line)->count;
		position->row--;
	}
	return moved;
}
