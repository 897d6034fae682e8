#include "data/order.h"

#include "base/sort.h"

struct block *block_new(size_t capacity)
{
	struct block *block = memory_new(sizeof(*block) + capacity);

	*block = (struct block){.capacity = capacity};
	return block;
}

static void push_block(struct block **list, struct block *block)
{
	block->next = *list;
	*list = block;
}

void order_close_block(struct order *order, struct block *block)
{
	push_block(block->newest ? &order->held : &order->spent, block);
	order->held_bytes += block->newest ? block->capacity : 0;
}

void order_advance(struct order *order, u64 time)
{
	vec_sort_by_key(&order->waiting);

	size_t count = vec_count_up_to(&order->waiting, time);

	vec_append(&order->ready, order->waiting.at, count);
	vec_splice(&order->waiting, 0, count, 0);
	for (struct block **link = &order->held, *block; (block = *link);) {
		if (block->newest > time) {
			link = &block->next;
			continue;
		}
		*link = block->next;
		order->held_bytes -= block->capacity;
		push_block(&order->spent, block);
	}
}

static void free_blocks(struct block **list)
{
	for (struct block *block; (block = *list); free(block))
		*list = block->next;
}

void order_free_spent(struct order *order)
{
	order->ready.count = order->next_ready = 0;
	free_blocks(&order->spent);
}

void order_release(struct order *order)
{
	free_blocks(&order->spent);
	free_blocks(&order->held);
	vec_release(&order->waiting);
	vec_release(&order->ready);
}
