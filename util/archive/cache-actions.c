#include "archive/cache-actions.h"

#include "base/error.h"
#include "base/guarded.h"
#include "base/text.h"
#include "session/replay.h"
#include "symbol/cache.h"

enum action { ADD, UPDATE, REMOVE, PURGE };

struct purging {
	const char *path; /* NULL for all */
	size_t count;
	int status;
};

static void purge_entry(void *context, const struct cache_key *key)
{
	struct purging *purging = context;

	if (purging->path && !string_equal(purging->path, key->path))
		return;
	verbose("Removing %s %s", build_id_text(&key->id).hex, key->path);
	purging->count++;
	if (cache_remove(key) && errno != ENOENT)
		purging->status = error("cannot remove %s from %s: %s", key->path, key->root, open_failure(errno));
}

static int store(const struct cache_key *key, const char *item, const char *path)
{
	AUTO_CLOSE int fd = open_regular(path);

	verbose("Adding %s %s", build_id_text(&key->id).hex, path);
	return fd < 0 || cache_store_copy(key, item, fd) ?
		       error("cannot copy %s into %s: %s", path, key->root, open_failure(errno)) :
		       0;
}

/* Its debug file goes with it, found as a report would find it. */
static int add_file(const struct cache_key *key, const struct elf_file *file, bool replace)
{
	const char *item = elf_file_has_code(file) ? "elf" : "debug";
	AUTO_FREE char *cached = cache_item_path(key, item);
	AUTO_ELF_FILE *existing = replace ? NULL : elf_file_open(cached);
	AUTO(recording_release) struct recording nothing = {0};
	AUTO(dsos_release) struct dsos dsos;
	struct build_id id = existing && key->hashed ? elf_file_hash(existing) :
			     existing		     ? existing->build_id :
						       (struct build_id){0};

	dsos_init(&dsos, &nothing, &(struct symbol_options){0});
	if ((!build_id_matches(&id, &key->id) || existing->size < file->size) && store(key, item, key->path))
		return -1;

	struct dso_key wanted = {DSO_FILE, '.', key->path,
				 key->hashed ? (struct identity){.hash = key->id} :
					       (struct identity){.build_id = key->id}};
	const struct elf_file *debug =
		string_equal(item, "elf") ? dso_debug_file(dsos_get(&dsos, &wanted), false) : NULL;

	return debug && !starts_with(debug->path, key->root) ? store(key, "debug", debug->path) : 0;
}

/* Of a file that may be gone. */
static char *absolute_path(const char *name)
{
	char *real = realpath(name, NULL);
	AUTO_FREE char *folder = path_folder(name);
	AUTO_FREE char *real_folder = real ? NULL : realpath(folder, NULL);

	return real_folder ? path_simplify(string_format("%s/%s", real_folder, path_basename(name))) : real;
}

static int act_on(const char *root, enum action action, const char *name)
{
	AUTO_FREE char *real = absolute_path(name);
	AUTO_ELF_FILE *file = action == PURGE ? NULL : elf_file_open(name);
	struct purging purging = {real ? real : name};

	if (action == PURGE) {
		cache_each(root, purge_entry, &purging);
		return purging.count ? purging.status :
				       error("%s is not in the cache; 'perf buildid-cache -l' lists what is", name);
	}
	if (!file || !real)
		return error("cannot use %s: %s; give a program, library, module or debug file", name, strerror(errno));

	struct cache_key key = {root, real, file->build_id.size ? file->build_id : elf_file_hash(file),
				!file->build_id.size};

	if (action != REMOVE)
		return add_file(&key, file, action == UPDATE);
	verbose("Removing %s %s", build_id_text(&key.id).hex, real);
	return cache_remove(&key) ? error("this build of %s is not in the cache; -p removes every build of it", name) :
				    0;
}

static int act_on_all(const char *root, enum action action, const char *list)
{
	AUTO_FREE char *names = string_copy(list ? list : "");
	int status = 0;

	for (char *rest = names, *name; (name = strsep(&rest, ","));)
		status |= *name ? act_on(root, action, name) : 0;
	return status;
}

static void add_line(void *text, const struct cache_key *key)
{
	buffer_add_format(text, "%s ", build_id_text(&key->id).hex);
	buffer_add_printable(text, key->path);
	buffer_add_char(text, '\n');
}

static int list_missing(const char *root, const struct cache_actions *actions, struct buffer *text)
{
	AUTO_REPLAY *replay =
		replay_open(&(struct replay_options){.input = {.path = actions->missing, .force = actions->force}});

	if (!replay)
		return -1;
	replay_find_hits(replay);
	vec_each (each, &replay->session.dsos.all) {
		struct dso *dso = *each;
		struct cache_key key = {root, dso->path,
					dso->identity.hash.size ? dso->identity.hash : dso_build_id(dso),
					dso->identity.hash.size};
		AUTO_FREE char *path = cache_item_path(&key, dso->kind == DSO_FILE ? "elf" :
							     dso->kind == DSO_VDSO ? "vdso" :
										     "kallsyms");
		AUTO_FREE char *module = cache_item_path(&key, "elf");

		if (dso->hit && key.id.size && access(path, R_OK) && access(module, R_OK))
			add_line(text, &key);
	}
	return reader_finish(replay->reader);
}

int cache_actions_run(const struct cache_actions *actions, struct buffer *text)
{
	AUTO_FREE char *root = cache_root();
	struct purging everything = {0};

	if (!root)
		return error("there is no cache, because HOME is not set; set it, or name a folder with 'perf "
			     "--buildid-dir'");

	int status = act_on_all(root, ADD, actions->add);

	status |= act_on_all(root, REMOVE, actions->remove);
	status |= act_on_all(root, PURGE, actions->purge);
	if (actions->purge_all)
		cache_each(root, purge_entry, &everything);
	status |= act_on_all(root, UPDATE, actions->update) | everything.status;
	if (actions->list)
		cache_each(root, add_line, text);
	return (actions->missing ? list_missing(root, actions, text) : 0) | status;
}
