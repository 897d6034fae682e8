/*
 * The hash table. Items sit in a vector in the order they were added, so an item's position is its id and
 * iteration does not depend on hashes. An item starts with a member `key` that has no padding.
 */
#pragma once

#include "base/vec.h"

/* Open addressing over ids; the user of an index keeps the keys. */
struct hash_index {
	struct hash_slot {
		u32 hash;
		u32 id_plus_one;
	} * slots;
	u32 mask;
	u32 used;
};

ALWAYS_INLINE u64 hash_mix(u64 a, u64 b)
{
	__uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);

	return (u64)product ^ (u64)(product >> 64);
}

ALWAYS_INLINE u32 hash_bytes(const void *bytes, size_t size)
{
	const char *at = bytes;
	u64 hash = size, tail[2] = {0, 0};

	for (; size >= 16; size -= 16, at += 16)
		hash = hash_mix(*(const loose_u64 *)at, *(const loose_u64 *)(at + 8) ^ hash);
	if (size) {
		memcpy(tail, at, size);
		hash = hash_mix(tail[0], tail[1] ^ hash);
	}
	return (u32)hash_mix(hash, 0);
}

void hash_index_grow(struct hash_index *index);

/* Visits the slots that may hold `hash`, and leaves `slot` at the empty one where it would go. */
#define hash_index_each(slot, index, wanted)                                          \
	for ((slot) = &(index)->slots[(wanted) & (index)->mask]; (slot)->id_plus_one; \
	     (slot) = &(index)->slots[((size_t)((slot) - (index)->slots) + 1) & (index)->mask])

ALWAYS_INLINE void hash_index_make_room(struct hash_index *index)
{
	if (unlikely(index->used >= index->mask - index->mask / 4 || !index->slots))
		hash_index_grow(index);
}

#define TABLE(...)                           \
	struct {                             \
		__typeof__(__VA_ARGS__) *at; \
		size_t count;                \
		size_t capacity;             \
		struct hash_index index;     \
	}

struct __attribute__((may_alias)) any_table {
	char *at;
	size_t count;
	size_t capacity;
	struct hash_index index;
};

struct table_shape {
	size_t item_size;
	size_t key_size;
};

ALWAYS_INLINE struct hash_slot *any_table_slot(const struct any_table *table, struct table_shape shape, const void *key,
					       u32 hash)
{
	struct hash_slot *slot;

	hash_index_each (slot, &table->index, hash)
		if (slot->hash == hash &&
		    memcmp(table->at + (slot->id_plus_one - 1) * shape.item_size, key, shape.key_size) == 0)
			break;
	return slot;
}

ALWAYS_INLINE void *any_table_find(const struct any_table *table, struct table_shape shape, const void *key)
{
	if (!table->count)
		return NULL;

	u32 id_plus_one = any_table_slot(table, shape, key, hash_bytes(key, shape.key_size))->id_plus_one;

	return id_plus_one ? table->at + (id_plus_one - 1) * shape.item_size : NULL;
}

ALWAYS_INLINE __attribute__((returns_nonnull)) void *any_table_get(struct any_table *table, struct table_shape shape,
								   const void *key)
{
	u32 hash = hash_bytes(key, shape.key_size);

	hash_index_make_room(&table->index);
	table->at = vec_storage(table->at, &table->capacity, table->count + 1, shape.item_size);

	struct hash_slot *slot = any_table_slot(table, shape, key, hash);

	if (unlikely(!slot->id_plus_one)) {
		memcpy(memset(table->at + table->count * shape.item_size, 0, shape.item_size), key, shape.key_size);
		*slot = (struct hash_slot){hash, (u32)++table->count};
		table->index.used++;
	}
	return table->at + (slot->id_plus_one - 1) * shape.item_size;
}

void any_table_reserve(struct any_table *table, struct table_shape shape, size_t count);
void any_table_remove(struct any_table *table, struct table_shape shape, void *item);

#define table_shape_of(table) ((struct table_shape){vec_item_size(table), sizeof(__typeof__((table)->at->key))})
#define table_key(table, ...) ((__typeof__((table)->at->key)[]){__VA_ARGS__})

/* The item with this key, or NULL. */
#define table_find(table, ...)                                                                               \
	((__typeof__(&*(table)->at))any_table_find((const struct any_table *)(table), table_shape_of(table), \
						   table_key(table, __VA_ARGS__)))
/* The item with this key, added with its other members zero if it is new. Moves the other items. */
#define table_get(table, ...)                                                                         \
	((__typeof__(&*(table)->at))any_table_get((struct any_table *)(table), table_shape_of(table), \
						  table_key(table, __VA_ARGS__)))
/* Makes room for about this many, which saves growing step by step. */
#define table_reserve(table, count) any_table_reserve((struct any_table *)(table), table_shape_of(table), count)
/* The last item takes the removed one's place, and id. */
#define table_remove(table, item) any_table_remove((struct any_table *)(table), table_shape_of(table), item)
#define table_id(table, item) ((u32)((item) - (table)->at))
#define table_release(table) (free((table)->at), free((table)->index.slots), (void)memset(table, 0, sizeof(*(table))))

static inline void cleanup_table(void *table)
{
	table_release((struct any_table *)table);
}

#define AUTO_TABLE AUTO(cleanup_table)
