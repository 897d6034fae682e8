#include "record/kernel-cache.h"

#include "base/file.h"
#include "symbol/kallsyms.h"

#define ITEM "kallsyms"

/* Notes first which modules there are, so that the list is known to be of those builds. */
static int read_running(struct kernel_cache *cache, const struct cache_key *store_as)
{
	AUTO_BUFFER text = {0};

	cache->modules.count = 0;
	running_modules(&cache->modules);
	vec_each (module, &cache->modules)
		module->build_id = running_module_build_id(module->name);

	int status = buffer_add_file(&text, PROC_KALLSYMS) ||
				     (store_as && cache_store_bytes(store_as, ITEM, text.at, text.size)) ?
			     -1 :
			     0;

	vec_each (module, &cache->modules) {
		struct build_id now = running_module_build_id(module->name);

		if (now.size && !build_id_matches(&now, &module->build_id))
			module->build_id = (struct build_id){0};
	}
	kallsyms_free(cache->running);
	cache->running = cache->modules.count ? kallsyms_from_text(&text) : NULL;
	return status;
}

int kernel_cache_store(struct kernel_cache *cache, const struct cache_key *key)
{
	AUTO_FREE char *path = cache_item_path(key, ITEM);

	return kernel_reference_in(path).address || !kernel_reference_in(PROC_KALLSYMS).address ?
		       0 :
		       read_running(cache, key);
}

static const struct loaded_module *listed_module(const struct kernel_cache *cache, const struct build_id *id)
{
	vec_each (module, &cache->modules)
		if (build_id_matches(&module->build_id, id))
			return module;
	return NULL;
}

int kernel_cache_store_module(struct kernel_cache *cache, const struct cache_key *key)
{
	AUTO_FREE char *path = cache_item_path(key, ITEM);
	AUTO_BUFFER text = {0};

	if (access(path, R_OK) == 0)
		return 0;
	if (!listed_module(cache, &key->id) && read_running(cache, NULL))
		return -1;

	const struct loaded_module *module = listed_module(cache, &key->id);
	const struct symtab *functions = module ? kallsyms_module(cache->running, module->name) : NULL;

	/* Init code is placed apart, and differs from load to load. */
	if (functions)
		kallsyms_add_lines(&text, functions, 0 - module->start, module->size);
	return text.size ? cache_store_bytes(key, ITEM, text.at, text.size) : 0;
}

void kernel_cache_release(struct kernel_cache *cache)
{
	kallsyms_free(cache->running);
	vec_release(&cache->modules);
}
