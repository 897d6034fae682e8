#include "symbol/kernel-files.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "symbol/cache.h"
#include "symbol/debug-image.h"
#include "symbol/dsos.h"
#include "symbol/elf-symbols.h"
#include "symbol/kernel-symbols.h"
#include "symbol/locate.h"
#include "symbol/module-layout.h"
#include "symbol/running-kernel.h"

#include <dirent.h>

/* A search through folders gives up after this, so that starting in a home folder costs little. */
enum { NEARBY_DEPTH = 3, TREE_DEPTH = 8, MOST_ENTRIES = 20000 };

struct search {
	struct build_id id;
	enum kernel_file_need need;
	const char *root; /* --symfs, or "" */
	const char *release;
	struct elf_file *found;
	size_t entries_left;
};

static bool meets_need(const struct elf_file *file, enum kernel_file_need need)
{
	return need == KERNEL_FILE_WITH_LINES ? elf_has_debug_info(file) : elf_file_has_code(file);
}

/* Takes over `owned_path`, which may be NULL. */
static void try_file(struct search *search, char *owned_path)
{
	AUTO_FREE char *path = owned_path;
	AUTO_ELF_FILE *file =
		search->found || !path ||
				path_climbs(path + (starts_with(path, search->root) ? strlen(search->root) : 0)) ?
			NULL :
			elf_file_open(path);

	if (file && build_id_matches(&file->build_id, &search->id) && meets_need(file, search->need))
		search->found = take_elf_file(&file);
}

static void search_folder(struct search *search, const char *folder, const char *module, int depth)
{
	DIR *entries = search->found ? NULL : opendir(folder);
	AUTO_VEC string_vec below = {0};
	AUTO_ARENA arena = {0};

	for (struct dirent *entry; entries && search->entries_left && (entry = readdir(entries));
	     search->entries_left--) {
		AUTO_FREE char *name = strstr(entry->d_name, ".ko") ? module_name_from_path(entry->d_name) : NULL;

		if (name && string_equal(name, module))
			try_file(search, string_format("%s/%s", folder, entry->d_name));
		else if (entry->d_type == DT_DIR && entry->d_name[0] != '.' && depth)
			vec_push(&below, arena_format(&arena, "%s/%s", folder, entry->d_name));
	}
	if (entries)
		closedir(entries);
	vec_each (path, &below)
		search_folder(search, *path, module, depth - 1);
}

/* Takes over `folder`. */
static void search_tree(struct search *search, char *folder, const char *module, int depth)
{
	search->entries_left = MOST_ENTRIES;
	search_folder(search, folder, module, depth);
	free(folder);
}

char *module_file_nearby(const char *name, const struct build_id *id)
{
	struct search search = {*id, KERNEL_FILE_WITH_CODE, ""};

	search_tree(&search, string_copy("."), name, NEARBY_DEPTH);

	AUTO_ELF_FILE *file = search.found;

	return file ? string_copy(file->path) : NULL;
}

static void search_module(struct search *search, const struct dso *dso)
{
	const char *given = dso->dsos->options.vmlinux, *in_tree = strstr(dso->path, "/kernel/");
	AUTO_FREE char *name = module_name_from_path(dso->path);
	const char *suffix = strstr(path_basename(dso->path), ".ko");
	int length = suffix ? (int)(suffix + strlen(".ko") - dso->path) : 0;

	if (dso->path[0] == '/') {
		try_file(search, string_format("%s" DEBUG_ROOT "%.*s", search->root, length, dso->path));
		try_file(search, string_format("%s" DEBUG_ROOT "%.*s.debug", search->root, length, dso->path));
		try_file(search, string_format("%s%s", search->root, dso->path));
	}
	/* In a build tree, modules are where they are below kernel/ once installed. */
	if (in_tree && length > in_tree - dso->path) {
		const char *relative = in_tree + strlen("/kernel/");
		int relative_length = length - (int)(relative - dso->path);

		try_file(search, string_format("%s/lib/modules/%s/build/%.*s", search->root, search->release,
					       relative_length, relative));
		try_file(search, string_format("%.*s%.*s", given ? (int)(path_basename(given) - given) : 0,
					       given ? given : "", relative_length, relative));
	}
	search_tree(search, string_copy("."), name, NEARBY_DEPTH);
	if (dso->path[0] != '/') {
		search_tree(search, string_format("%s" DEBUG_ROOT "/lib/modules/%s", search->root, search->release),
			    name, TREE_DEPTH);
		search_tree(search, string_format("%s/lib/modules/%s", search->root, search->release), name,
			    TREE_DEPTH);
	}
	if (*search->root)
		search_tree(search, string_copy(search->root), name, NEARBY_DEPTH);
}

static void search_vmlinux(struct search *search)
{
	/* Each is a folder, the release, and the rest. */
	static const char *const places[][2] = {
		{DEBUG_ROOT "/boot/vmlinux-", ""},
		{DEBUG_ROOT "/lib/modules/", "/vmlinux"},
		{DEBUG_ROOT "/boot/vmlinux-", ".debug"},
		{"/lib/modules/", "/build/vmlinux"},
		{"/boot/vmlinux-", ""},
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		try_file(search, string_format("%s%s%s%s", search->root, places[i][0], search->release, places[i][1]));
	try_file(search, string_format("%s/boot/vmlinux", search->root));
	try_file(search, string_format("%s/vmlinux", search->root));
	try_file(search, string_copy("vmlinux"));
}

static bool place(struct dso *dso, struct elf_file *file)
{
	if (dso->kind == DSO_MODULE)
		return module_layout_apply(dso, file);

	u64 reference = dso->base_symbol ? elf_symbol_address(file, dso->base_symbol) : 0;

	dso->file_slide = reference ? dso->base - reference : dso->file_slide;
	return !dso->base_symbol || (reference && dso->base);
}

struct elf_file *kernel_file_find(struct dso *dso, enum kernel_file_need need)
{
	struct dsos *dsos = dso->dsos;
	struct search search = {kernel_known_build_id(dso), need, dsos->options.symfs ? dsos->options.symfs : "",
				dsos->release};
	struct cache_key key = {dsos->cache, dso->path, search.id, false};
	AUTO_ELF_FILE *given =
		dso->kind == DSO_KERNEL && dsos->options.vmlinux ? elf_file_open(dsos->options.vmlinux) : NULL;

	if (given && meets_need(given, need) && (!search.id.size || build_id_matches(&given->build_id, &search.id)))
		search.found = take_elf_file(&given);
	if (search.id.size && !(dso->kind == DSO_KERNEL && dsos->options.ignore_vmlinux)) {
		try_file(&search, debug_file_by_build_id(search.root, &search.id));
		try_file(&search, key.root ? cache_item_path(&key, "elf") : NULL);
		try_file(&search, key.root ? cache_item_path(&key, "debug") : NULL);
		if (dso->kind == DSO_MODULE)
			search_module(&search, dso);
		else
			search_vmlinux(&search);
		if (!search.found)
			try_file(&search, debuginfod_download(&dsos->servers, DOWNLOAD_DEBUG_FILE, &search.id, NULL));
	}

	AUTO_ELF_FILE *found = search.found;

	if (!found || !place(dso, found))
		return NULL;
	verbose("%s: using %s", dso->long_name, found->path);
	return take_elf_file(&found);
}

int kernel_file_check_given(struct dso *kernel)
{
	const char *path = kernel->dsos->options.vmlinux;
	AUTO_ELF_FILE *file = path ? elf_file_open(path) : NULL;
	struct build_id recorded = file ? kernel_known_build_id(kernel) : (struct build_id){0};

	if (!recorded.size || build_id_matches(&file->build_id, &recorded))
		return 0;
	return error("%s is not the kernel that was recorded: its build-id is %s, and the recording's is %s; give -k "
		     "that kernel's vmlinux, or leave -k out",
		     path, file->build_id.size ? build_id_text(&file->build_id).hex : "missing",
		     build_id_text(&recorded).hex);
}
