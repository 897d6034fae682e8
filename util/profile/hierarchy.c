#include "profile/hierarchy.h"

static int by_value(const void *a, const void *b, void *column)
{
	const struct entry *first = *(const struct entry *const *)a, *second = *(const struct entry *const *)b;

	return COMPARE(column_value(column, &first->subject), column_value(column, &second->subject)) ?:
		       COMPARE(first, second);
}

static int heavier_first(const void *a, const void *b, void *cell)
{
	const struct hierarchy_node *first = a, *second = b;

	return COMPARE(second->sum.self[0].period, first->sum.self[0].period)			     ?:
		       strcmp(first->sum.cells[*(size_t *)cell], second->sum.cells[*(size_t *)cell]) ?:
		       COMPARE(first->lines, second->lines);
}

void hierarchy_divide(hierarchy_node_vec *parts, struct arena *arena, const struct histogram *histogram,
		      const struct hierarchy_node *parent, const struct column *column)
{
	size_t cell = profile_cell_of(histogram->profile, column);
	u32 members = histogram->view->members;

	if (!parent->count)
		return;
	qsort_r(parent->lines, parent->count, sizeof(struct entry *), by_value, (void *)column);
	for (struct entry **line = parent->lines; line < parent->lines + parent->count; line++) {
		if (line == parent->lines ||
		    column_value(column, &line[0]->subject) != column_value(column, &line[-1]->subject)) {
			vec_push(parts, {**line, line});
			vec_last(parts)->sum.self = arena_zeroed(arena, members * sizeof(struct weight));
		}
		vec_last(parts)->count++;
		for (u32 member = 0; member < members; member++)
			weight_add(&vec_last(parts)->sum.self[member], (*line)->self[member]);
	}
	qsort_r(parts->at, parts->count, vec_item_size(parts), heavier_first, &cell);
}
