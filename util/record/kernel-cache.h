/*
 * Puts the running kernel's symbols in the cache. Reading /proc/kallsyms takes 40 ms, so it is done once for each
 * build: the kernel's list is relocated when it is used, and a module's is stored relative to its start.
 */
#pragma once

#include "symbol/cache.h"
#include "symbol/running-kernel.h"

/* Zero-initialise. */
struct kernel_cache {
	struct kallsyms *running;
	loaded_module_vec modules; /* as they were when it was read */
};

/* These do nothing when the list is there already, or when addresses are hidden from us. */
int kernel_cache_store(struct kernel_cache *cache, const struct cache_key *key);
int kernel_cache_store_module(struct kernel_cache *cache, const struct cache_key *key);
void kernel_cache_release(struct kernel_cache *cache);
