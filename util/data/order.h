/* Puts records from several rings into time order. They stay in the blocks they were read into. */
#pragma once

#include "data/record.h"

struct block {
	struct block *next;
	u64 newest; /* the latest time among its queued records */
	size_t size, capacity;
	char bytes[];
};

struct block *block_new(size_t capacity);

/* Zero-initialise. */
struct order {
	VEC(struct record) waiting, ready;
	size_t next_ready;
	struct block *held;  /* closed blocks with waiting records */
	struct block *spent; /* closed blocks whose records are all ready */
	size_t held_bytes;
	u64 newest;
};

/* A record with no time is ready at once. */
static inline void order_push(struct order *order, const struct record *record, struct block *block)
{
	if (!record->time) {
		vec_push(&order->ready, *record);
		return;
	}
	vec_push(&order->waiting, *record);
	block->newest = MAX(block->newest, record->time);
	order->newest = MAX(order->newest, record->time);
}

/* Takes over a block that will get no more records, and frees it when they have all been popped. */
void order_close_block(struct order *order, struct block *block);
/* Makes the records up to `time` ready. Equal times keep the order they were pushed in. */
void order_advance(struct order *order, u64 time);
void order_free_spent(struct order *order);

/* The next ready record, valid until the next call on this order; or NULL. */
static inline const struct record *order_pop(struct order *order)
{
	if (likely(order->next_ready < order->ready.count))
		return &order->ready.at[order->next_ready++];
	order_free_spent(order);
	return NULL;
}

void order_release(struct order *order);
