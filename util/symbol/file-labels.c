#include "symbol/file-labels.h"

#include "base/file.h"
#include "base/text.h"

static u32 name_id(struct file_labels *labels, const char *path)
{
	return intern(&labels->base_names, path_basename(path), strlen(path_basename(path)));
}

u32 file_labels_add(struct file_labels *labels, const char *path)
{
	u32 id = intern(&labels->paths, path, strlen(path));

	if (id == labels->files.count) {
		u32 name = name_id(labels, path);

		vec_grow_zeroed(&labels->last_of_name, name + 1);
		vec_push(&labels->files, {NULL, labels->last_of_name.at[name]});
		labels->last_of_name.at[name] = id + 1;
	}
	return id;
}

const char *file_labels_get(struct file_labels *labels, u32 id)
{
	const char *path = labels->paths.items.at[id].bytes, *tail = labels->full_paths ? path : path_basename(path);

	if (labels->files.at[id].label)
		return labels->files.at[id].label;
	for (u32 other = labels->last_of_name.at[name_id(labels, path)]; other;
	     other = labels->files.at[other - 1].earlier_namesake) {
		while (other - 1 != id && tail > path &&
		       path_ends_with(labels->paths.items.at[other - 1].bytes, tail)) {
			const char *slash = memrchr(path, '/', (size_t)(tail - 1 - path));

			tail = slash ? slash + 1 : path;
		}
	}
	return labels->files.at[id].label = arena_printable(&labels->paths.arena, tail);
}

void file_labels_release(struct file_labels *labels)
{
	interner_release(&labels->paths);
	interner_release(&labels->base_names);
	vec_release(&labels->files);
	vec_release(&labels->last_of_name);
}
