#include "base/table.h"

#include "base/error.h"

void hash_index_grow(struct hash_index *index)
{
	struct hash_index old = *index;

	if (old.mask >= UINT32_MAX / 2)
		die("a table has passed its limit of %u entries", old.used);
	index->mask = old.slots ? old.mask * 2 + 1 : 15;
	index->slots = memory_zeroed((size_t)index->mask + 1, sizeof(*index->slots));
	for (size_t i = 0; old.slots && i <= old.mask; i++) {
		struct hash_slot *slot;

		if (!old.slots[i].id_plus_one)
			continue;
		hash_index_each (slot, index, old.slots[i].hash)
			;
		*slot = old.slots[i];
	}
	free(old.slots);
}

static void hash_index_remove(struct hash_index *index, struct hash_slot *slot)
{
	u32 hole = (u32)(slot - index->slots), mask = index->mask;

	/* Later slots move up into the hole unless that would put them before their home. */
	for (u32 i = (hole + 1) & mask; index->slots[i].id_plus_one; i = (i + 1) & mask) {
		if (((i - index->slots[i].hash) & mask) >= ((i - hole) & mask)) {
			index->slots[hole] = index->slots[i];
			hole = i;
		}
	}
	index->slots[hole] = (struct hash_slot){0};
	index->used--;
}

void any_table_remove(struct any_table *table, struct table_shape shape, void *item)
{
	const char *last = table->at + (table->count - 1) * shape.item_size;
	struct hash_slot *slot = any_table_slot(table, shape, item, hash_bytes(item, shape.key_size));
	u32 id_plus_one = slot->id_plus_one;

	hash_index_remove(&table->index, slot);
	if (item != last) {
		any_table_slot(table, shape, last, hash_bytes(last, shape.key_size))->id_plus_one = id_plus_one;
		memcpy(item, last, shape.item_size);
	}
	table->count--;
}

void any_table_reserve(struct any_table *table, struct table_shape shape, size_t count)
{
	table->at = vec_storage(table->at, &table->capacity, count, shape.item_size);
	while (table->index.mask < count)
		hash_index_grow(&table->index);
}
