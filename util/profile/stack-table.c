#include "profile/stack-table.h"

u32 stack_table_intern(struct stack_table *table, const u32_vec *items, s32 tid)
{
	u32_vec *path = &table->recent_paths[(u32)tid % ARRAY_SIZE(table->recent_paths)];
	size_t depth = 0, count = items->count, comparable = MIN(path->count, count);

	vec_reserve(path, count);
	while (depth < comparable && table->nodes.at[path->at[depth]].key.item == items->at[count - 1 - depth])
		depth++;
	for (; depth < count; depth++)
		path->at[depth] =
			stack_table_push(table, depth ? path->at[depth - 1] : NO_STACK, items->at[count - 1 - depth]);
	path->count = count;
	return count ? path->at[count - 1] : NO_STACK;
}

void stack_table_release(struct stack_table *table)
{
	table_release(&table->nodes);
	for (size_t i = 0; i < ARRAY_SIZE(table->recent_paths); i++)
		vec_release(&table->recent_paths[i]);
}
