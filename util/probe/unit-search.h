/* Narrows down the units that may hold a copy of a C function, since reading all of vmlinux's takes seconds. */
#pragma once

#include "probe/scopes.h"

/* False if a unit may describe its code by another's entries, as after link-time optimisation or dwz. */
bool units_stand_alone(const struct lines *lines);
/* One flag for each of `lines->units`: false if its bytes show that no entry has this name. The caller frees them. */
bool *units_mentioning(struct lines *lines, const char *name);
