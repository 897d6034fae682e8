/*
 * The cache of recorded files, in upstream's layout and shared with it: ROOT/PATH/ID/ITEM, reached through
 * ROOT/.build-id/ID. Entries appear by rename or link, so concurrent runs see whole files or none.
 */
#pragma once

#include "data/build-id.h"

/* $PERF_BUILDID_DIR, else ~/.debug; NULL when there is no home. The caller frees it. */
char *cache_root(void);

struct cache_key {
	const char *root;
	const char *path; /* of the recorded file, or a name such as "[vdso]" */
	struct build_id id;
	bool hashed; /* `id` is a content hash, which upstream must not take for a build-id */
};

/* Where the item ("elf", "debug", "vdso", "kallsyms") is if it is cached. The caller frees it. */
char *cache_item_path(const struct cache_key *key, const char *item);

/* A new file with no name in the cache's file system, which vanishes unless it is stored. */
int cache_scratch_file(const char *root);
/* Gives the open file a name in the cache, replacing what was there. Fails if it cannot be linked. */
int cache_link(const struct cache_key *key, const char *item, int fd);
int cache_store_bytes(const struct cache_key *key, const char *item, const void *bytes, size_t size);
/* A scratch file with the same contents, sharing blocks where the file system can. */
int cache_copy_file(const char *root, int fd);
/* Stores a copy of the open file. */
int cache_store_copy(const struct cache_key *key, const char *item, int fd);

/* Removes the entry and its link. */
int cache_remove(const struct cache_key *key);
/* Calls `visit` for each entry, in the order of their ids, with the key's path as it was stored. */
void cache_each(const char *root, void (*visit)(void *context, const struct cache_key *key), void *context);
/* "PATH/ID", and the name of the link to it, below the root. The caller frees them. */
char *cache_entry_name(const struct cache_key *key);
char *cache_link_name(const struct cache_key *key);
