/* Interns stacks as a tree: a stack is its caller's stack and one more item. Parents have lower ids than children. */
#pragma once

#include "base/table.h"

#define NO_STACK UINT32_MAX

struct stack_node {
	struct {
		u32 parent; /* NO_STACK for the outermost */
		u32 item;
	} key;
	u32 first_child; /* or 0. It is mostly the only one and comes next in memory, so it is kept out of the index. */
};

/* Zero-initialise. */
struct stack_table {
	TABLE(struct stack_node) nodes;
	/* A thread's stack changes little between samples, so only the part that differs is looked up. */
	u32_vec recent_paths[16];
};

static inline u32 stack_table_push(struct stack_table *table, u32 parent, u32 item)
{
	u32 first = parent == NO_STACK ? 0 : table->nodes.at[parent].first_child;

	if (first && table->nodes.at[first].key.item == item)
		return first;
	if (first || parent == NO_STACK) {
		struct stack_node *node = table_get(&table->nodes, {parent, item});

		return table_id(&table->nodes, node);
	}
	vec_push(&table->nodes, {{parent, item}});
	return table->nodes.at[parent].first_child = (u32)table->nodes.count - 1;
}

/* `items` is innermost first. Gives NO_STACK for none. */
u32 stack_table_intern(struct stack_table *table, const u32_vec *items, s32 tid);
void stack_table_release(struct stack_table *table);
