#include "base/intern.h"

u32 intern(struct interner *interner, const void *bytes, size_t size)
{
	u32 hash = hash_bytes(bytes, size);
	struct hash_slot *slot;

	hash_index_make_room(&interner->index);
	hash_index_each (slot, &interner->index, hash) {
		const struct interned *item = &interner->items.at[slot->id_plus_one - 1];

		if (slot->hash == hash && item->size == size && (!size || memcmp(item->bytes, bytes, size) == 0))
			return slot->id_plus_one - 1;
	}
	vec_push(&interner->items, {arena_copy(&interner->arena, bytes, size), size});
	*slot = (struct hash_slot){hash, (u32)interner->items.count};
	interner->index.used++;
	return slot->id_plus_one - 1;
}

bool intern_is_new(struct interner *interner, const void *bytes, size_t size)
{
	size_t known = interner->items.count;

	return intern(interner, bytes, size) == known;
}

const char *intern_string(struct interner *interner, const char *string)
{
	u32 id = intern(interner, string, strlen(string));

	return interner->items.at[id].bytes;
}

void interner_release(struct interner *interner)
{
	vec_release(&interner->items);
	free(interner->index.slots);
	arena_release(&interner->arena);
	*interner = (struct interner){0};
}
