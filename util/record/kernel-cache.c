#include "record/kernel-cache.h"

#include "base/file.h"
#include "symbol/kallsyms.h"
#include "symbol/running-kernel.h"

#define ITEM "kallsyms"

int kernel_cache_store(UNUSED struct kernel_cache *cache, const struct cache_key *key)
{
	AUTO_FREE char *path = cache_item_path(key, ITEM);
	AUTO_BUFFER text = {0};

	if (kernel_reference_in(path).address || !kernel_reference_in(PROC_KALLSYMS).address)
		return 0;
	return buffer_add_file(&text, PROC_KALLSYMS) ? -1 : cache_store_bytes(key, ITEM, text.at, text.size);
}

static const struct symtab *functions_at(const struct kernel_cache *cache, const char *name, u64 base)
{
	const struct symtab *functions = cache->running ? kallsyms_module(cache->running, name) : NULL;

	return functions && symtab_find(functions, base + 64) ? functions : NULL;
}

int kernel_cache_store_module(struct kernel_cache *cache, const struct cache_key *key, u64 base)
{
	AUTO_FREE char *path = cache_item_path(key, ITEM);
	AUTO_FREE char *name = module_name_from_path(key->path);
	AUTO_BUFFER text = {0};

	if (access(path, R_OK) == 0)
		return 0;
	if (!functions_at(cache, name, base)) {
		kallsyms_free(cache->running);
		cache->running = kallsyms_open(PROC_KALLSYMS);
	}

	const struct symtab *functions = functions_at(cache, name, base);
	struct build_id running = running_module_build_id(name);

	if (!functions || !build_id_matches(&running, &key->id))
		return 0;
	/* Init code is freed after loading and is placed apart, so it differs from load to load. */
	for (const struct symtab_entry *entry = symtab_find(functions, base) ?: symtab_find(functions, base + 64);
	     entry < functions->entries.at + functions->entries.count; entry++) {
		buffer_add_format(&text, "%016" PRIx64 " T %s\n", entry->start - base, entry->name);
		if (entry < vec_last(&functions->entries) && entry[1].start > entry->start + entry->size)
			break;
	}
	return cache_store_bytes(key, ITEM, text.at, text.size);
}

void kernel_cache_release(struct kernel_cache *cache)
{
	kallsyms_free(cache->running);
}
