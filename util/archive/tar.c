#include "archive/tar.h"

#include "base/error.h"

#define LIBRARY "libarchive.so.13"
#define LOAD(name) LIBRARY_LOAD(library, archive_, name)

const struct tar_library *tar_library(void)
{
	static struct tar_library library;
	void *handle = dlopen(LIBRARY, RTLD_NOW);
	bool loaded = handle;

	TAR_FUNCTIONS(LOAD)
	if (!loaded)
		error("cannot load " LIBRARY "; install libarchive13");
	return loaded ? &library : NULL;
}
