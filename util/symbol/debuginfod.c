#include "symbol/debuginfod.h"

#include "base/error.h"
#include "base/library.h"
#include "base/memory.h"
#include "base/workers.h"

#include <elfutils/debuginfod.h>

#define LIBRARY "libdebuginfod.so.1"
#define FUNCTIONS(each)                                                                                         \
	each(begin) each(end) each(find_debuginfo) each(find_executable) each(find_source) each(set_progressfn) \
		each(set_user_data) each(get_user_data)
#define DECLARE(name) LIBRARY_POINTER(debuginfod_, name)
#define LOAD(name) LIBRARY_LOAD(library, debuginfod_, name)

static struct {
	FUNCTIONS(DECLARE)
	bool loaded;
} library;

struct transfer {
	struct debuginfod *servers;
	long counted;
};

void debuginfod_init(struct debuginfod *servers, bool allowed)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	*servers = (struct debuginfod){allowed && urls && urls[strspn(urls, " ")], .lock = PTHREAD_MUTEX_INITIALIZER};
	if (!servers->enabled)
		return;
	/* The library's own defaults wait 90 seconds, three times over, for each file. */
	setenv("DEBUGINFOD_TIMEOUT", "5", false);
	setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
}

static void load_library(void)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW);
	bool loaded = handle;

	FUNCTIONS(LOAD)
	library.loaded = loaded;
	if (!loaded)
		warning("DEBUGINFOD_URLS is set, but " LIBRARY " cannot be loaded; install libdebuginfod1");
}

static int show_progress(debuginfod_client *client, long done, UNUSED long total)
{
	struct transfer *transfer = library.get_user_data(client);
	struct debuginfod *servers = transfer->servers;

	HOLD(&servers->lock);
	if (done > transfer->counted) {
		servers->bytes += (u64)(done - transfer->counted);
		transfer->counted = done;
	}
	progress_update(&servers->progress, "Downloading debug information", servers->bytes, 0);
	return 0;
}

/* What was downloaded before is still good when the server is down, but the library cannot be asked for only that. */
static char *cached_path(enum download what, const struct build_id *id)
{
	const char *chosen = getenv("DEBUGINFOD_CACHE_PATH"), *caches = getenv("XDG_CACHE_HOME"),
		   *home = getenv("HOME");
	AUTO_FREE char *folder = chosen ? string_copy(chosen) :
					  string_format("%s%s/debuginfod_client",
							caches	     ?:
								home ?:
								       "",
							caches ? "" : "/.cache");

	return what == DOWNLOAD_SOURCE ? NULL :
					 string_format("%s/%s/%s", folder, build_id_text(id).hex,
						       what == DOWNLOAD_DEBUG_FILE ? "debuginfo" : "executable");
}

char *debuginfod_download(struct debuginfod *servers, enum download what, const struct build_id *id,
			  const char *source_path)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct transfer transfer = {servers, 0};
	char *path = NULL;

	if (!servers->enabled || !id->size)
		return NULL;
	if (servers->unreachable)
		return cached_path(what, id);
	pthread_once(&once, load_library);

	debuginfod_client *client = library.loaded ? library.begin() : NULL;

	if (!client)
		return NULL;
	library.set_user_data(client, &transfer);
	library.set_progressfn(client, show_progress);

	AUTO_CLOSE int fd = what == DOWNLOAD_SOURCE ?
				    library.find_source(client, id->bytes, id->size, source_path, &path) :
			    what == DOWNLOAD_DEBUG_FILE ? library.find_debuginfo(client, id->bytes, id->size, &path) :
							  library.find_executable(client, id->bytes, id->size, &path);

	library.end(client);

	HOLD(&servers->lock);
	progress_clear(&servers->progress);
	if (fd < 0 && fd != -ENOENT && fd != -EINVAL && fd != -EFBIG && !atomic_exchange(&servers->unreachable, true))
		warning("no debug files from %s: %s; going on without them (mend or unset DEBUGINFOD_URLS, or raise "
			"DEBUGINFOD_TIMEOUT)",
			getenv(DEBUGINFOD_URLS_ENV_VAR), strerror(-fd));
	return fd < 0 ? NULL : path;
}
