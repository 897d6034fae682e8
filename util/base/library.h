/*
 * Loads a shared library when it is first needed, for those that would add milliseconds to every start.
 * LIST(each) names its functions, less their common prefix, as each(name) each(name) ...
 */
#pragma once

#include <dlfcn.h>

#define LIBRARY_POINTER(prefix, name) __typeof__(prefix##name) *(name);
/* Needs `handle` and a bool `loaded` in scope. */
#define LIBRARY_LOAD(library, prefix, name) loaded = loaded && ((library).name = dlsym(handle, #prefix #name)) != NULL;
