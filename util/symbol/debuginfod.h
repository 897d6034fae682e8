/* Downloads from the servers in $DEBUGINFOD_URLS, through libdebuginfod, which is loaded on first use. */
#pragma once

#include "base/progress.h"
#include "data/build-id.h"

#include <pthread.h>
#include <stdatomic.h>

struct debuginfod {
	bool enabled;
	atomic_bool unreachable; /* one wait is enough */
	pthread_mutex_t lock;
	struct progress progress;
	u64 bytes; /* downloaded so far, by all threads */
};

/* Call before there are threads. */
void debuginfod_init(struct debuginfod *servers, bool allowed);

enum download { DOWNLOAD_DEBUG_FILE, DOWNLOAD_EXECUTABLE, DOWNLOAD_SOURCE };

/* The path of the file in the library's cache, for the caller to free; or NULL. Any thread may call it. */
char *debuginfod_download(struct debuginfod *servers, enum download what, const struct build_id *id,
			  const char *source_path);
