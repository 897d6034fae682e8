/* An address space: which dso each address belongs to. Forked processes share one until either changes it. */
#pragma once

#include "base/sort.h"
#include "symbol/dso.h"

struct map {
	u64 start, end;
	u64 offset; /* in the dso, of `start` */
	struct dso *dso;
	bool executable;
};

struct map_groups {
	VEC(struct map) maps; /* sorted, and never overlapping */
	u32 users;
};

static inline u64 map_offset_of(const struct map *map, u64 address)
{
	return address - map->start + map->offset;
}

/* NULL stands for an empty address space in all of these. */

struct map_groups *map_groups_share(struct map_groups *groups);
void map_groups_put(struct map_groups *groups);

/* The new map replaces whatever it covers. A map with no dso only removes. May give `*shared` a private copy. */
void map_groups_insert(struct map_groups **shared, const struct map *map);

/* Valid until the next insertion. */
static inline const struct map *map_groups_find(const struct map_groups *groups, u64 address)
{
	size_t count = groups ? vec_count_up_to(&groups->maps, address) : 0;

	return count && address < groups->maps.at[count - 1].end ? &groups->maps.at[count - 1] : NULL;
}

/* The `size` bytes of code at `address`, from the file that is mapped there; or NULL. */
const u8 *map_groups_code(const struct map_groups *groups, u64 address, size_t size);

/* The file whose image in memory, .bss included, holds `address`; and its link-time address there. Or NULL. */
struct dso *map_groups_find_image(const struct map_groups *groups, u64 address, u64 *link_address);
