/* Interns stacks as a tree: a stack is its caller's stack and one more item. Parents have lower ids than children. */
#pragma once

#include "base/table.h"

#define NO_STACK UINT32_MAX

struct stack_node {
	struct {
		u32 parent; /* NO_STACK for the outermost */
		u32 item;
	} key;
};

/* Zero-initialise. */
struct stack_table {
	TABLE(struct stack_node) nodes;
	/* A thread's stack changes little between samples, so only the part that differs is looked up. */
	u32_vec recent_paths[16];
};

static inline u32 stack_table_push(struct stack_table *table, u32 parent, u32 item)
{
	struct stack_node *node = table_get(&table->nodes, {parent, item});

	return table_id(&table->nodes, node);
}

/* `items` is innermost first. Gives NO_STACK for none. */
u32 stack_table_intern(struct stack_table *table, const u32_vec *items, s32 tid);
void stack_table_release(struct stack_table *table);
