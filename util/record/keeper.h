/*
 * Holds on to mapped files, and puts those that are hit into the cache, so that rebuilding or deleting a program
 * does not cost its profile its names. Copying happens on a thread of its own. Any thread may call these.
 */
#pragma once

#include "symbol/dso.h"

struct keeper;

/* Without `caching`, files are only held open. At most `descriptors` of them are. */
struct keeper *keeper_new(bool caching, size_t descriptors);
/* Waits for the copies that are under way. */
void keeper_free(struct keeper *keeper);

/* A file is known by its path and its build-id or hash. */
bool keeper_has(struct keeper *keeper, const char *path, const struct build_id *id);

struct kept_file {
	const char *path;
	struct build_id id;
	bool hashed;
	int fd;		    /* the keeper takes it over */
	struct stat status; /* as it was when `id` was read */
	bool copy_now;	    /* it could be overwritten before any sample shows that it is needed */
};

void keeper_hold(struct keeper *keeper, const struct kept_file *file);
/* For each dso that is hit. */
void keeper_store(struct keeper *keeper, const struct dso *dso);
/* Until the copier is done with the dso. */
void keeper_wait(struct keeper *keeper, const struct dso *dso);
/* For struct dsos's open_held; the context is the keeper. */
int keeper_open(void *context, const struct dso *dso);
