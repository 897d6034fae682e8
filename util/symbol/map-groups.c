#include "symbol/map-groups.h"

/* An image is a handful of maps, so its code is among the neighbours of its data. */
enum { IMAGE_REACH = 8 };

struct map_groups *map_groups_share(struct map_groups *groups)
{
	if (groups)
		groups->users++;
	return groups;
}

void map_groups_put(struct map_groups *groups)
{
	if (groups && !--groups->users) {
		vec_release(&groups->maps);
		free(groups);
	}
}

static struct map_groups *unshared(struct map_groups *groups)
{
	if (groups && groups->users == 1)
		return groups;

	struct map_groups *copy = NEW(struct map_groups);

	copy->users = 1;
	if (groups)
		vec_append(&copy->maps, groups->maps.at, groups->maps.count);
	map_groups_put(groups);
	return copy;
}

void map_groups_insert(struct map_groups **shared, const struct map *map)
{
	if (map->start >= map->end)
		return;

	struct map_groups *groups = *shared = unshared(*shared);
	size_t first = vec_count_up_to(&groups->maps, map->start), end = vec_count_up_to(&groups->maps, map->end - 1);
	struct map pieces[3];
	size_t count = 0;

	if (first && groups->maps.at[first - 1].end > map->start)
		first--;
	if (first < end && groups->maps.at[first].start < map->start) {
		pieces[count] = groups->maps.at[first];
		pieces[count++].end = map->start;
	}
	if (map->dso)
		pieces[count++] = *map;
	if (first < end && groups->maps.at[end - 1].end > map->end) {
		pieces[count] = groups->maps.at[end - 1];
		pieces[count].offset = map_offset_of(&pieces[count], map->end);
		pieces[count++].start = map->end;
	}
	vec_splice(&groups->maps, first, end - first, count);
	memcpy(groups->maps.at + first, pieces, count * sizeof(*pieces));
}

const u8 *map_groups_code(const struct map_groups *groups, u64 address, size_t size)
{
	const struct map *map = map_groups_find(groups, address);
	const struct elf_file *image = map && map->executable ? dso_image(map->dso) : NULL;

	return image && range_end(map_offset_of(map, address), size) <= image->size ?
		       image->bytes + map_offset_of(map, address) :
		       NULL;
}

/* How far the loader moved the file, judging by a map of its code. */
static bool load_bias(const struct map *map, u64 *bias)
{
	const struct elf_file *image = map->executable && map->dso->kind == DSO_FILE ? dso_image(map->dso) : NULL;

	for (size_t i = 0; image && i < image->segments.count; i++) {
		const struct segment *segment = &image->segments.at[i];

		if (segment->executable && segment->offset < map_offset_of(map, map->end) &&
		    map->offset < range_end(segment->offset, segment->file_size)) {
			*bias = map->start - map->offset + segment->offset - segment->address;
			return true;
		}
	}
	return false;
}

struct dso *map_groups_find_image(const struct map_groups *groups, u64 address, u64 *link_address)
{
	const struct map *holder = map_groups_find(groups, address);
	size_t middle = groups ? vec_count_up_to(&groups->maps, address) : 0;
	u64 bias;

	for (size_t i = middle > IMAGE_REACH ? middle - IMAGE_REACH : 0;
	     groups && i < MIN(middle + IMAGE_REACH, groups->maps.count); i++) {
		const struct map *code = &groups->maps.at[i];

		/* Another file here means that this one has been unloaded. */
		if (holder && holder->dso->kind == DSO_FILE && strcmp(holder->dso->path, code->dso->path) != 0)
			continue;
		if (!load_bias(code, &bias))
			continue;
		vec_each (segment, &code->dso->image->segments) {
			u64 within = address - bias - segment->address;

			if (within < segment->memory_size &&
			    (!holder || holder->dso->kind == DSO_FILE || within >= segment->file_size)) {
				*link_address = address - bias;
				return code->dso;
			}
		}
	}
	return NULL;
}
