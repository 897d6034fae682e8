#include "profile/neighbours.h"

static int heavier_first(const void *a, const void *b)
{
	const struct neighbour *first = a, *second = b;

	return COMPARE(second->period, first->period) ?: COMPARE(first->key, second->key);
}

static void rank(neighbour_table *table)
{
	vec_sort(table, heavier_first);
	while (table->count && !vec_last(table)->period)
		table->count--;
}

void neighbours_find(struct neighbours *neighbours, const struct histogram *histogram, const struct entry *entry)
{
	const struct call *calls = histogram->calls.at;
	const struct stack_node *tree = histogram->tree.nodes.at;

	*neighbours = (struct neighbours){0};
	each_call_of (id, entry, calls) {
		u32 caller = calls[tree[id].key.parent].entry, branch = id;

		for (u32 child = calls[id].first_child; child != NO_CALL; child = calls[child].next_sibling)
			table_get(&neighbours->callees, calls[child].entry)->period += calls[child].total.period;
		if (calls[id].outer == NO_CALL) {
			if (caller != NO_CALL)
				table_get(&neighbours->callers, caller)->period += calls[id].total.period;
			continue;
		}
		while (tree[branch].key.parent != calls[id].outer)
			branch = tree[branch].key.parent;
		table_get(&neighbours->callees, calls[branch].entry)->period -= calls[id].total.period;
	}
	rank(&neighbours->callers);
	rank(&neighbours->callees);
}

void neighbours_release(struct neighbours *neighbours)
{
	table_release(&neighbours->callers);
	table_release(&neighbours->callees);
}
