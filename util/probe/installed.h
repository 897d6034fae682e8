/* The probes that the kernel has, in tracefs. */
#pragma once

#include "probe/plan.h"

struct installed_probe {
	const char *group, *name;
	bool in_kernel, returns;
	const char *place, *arguments;
};

typedef VEC(struct installed_probe) installed_vec;

/* An event that has several places is there once for each. */
int installed_read(struct arena *arena, installed_vec *probes);
/* Removes its whole event. Sets errno, and prints nothing. */
int installed_remove(const struct installed_probe *probe);

/* Fails if an event's name is taken, or with `renaming` adds a number to it. */
int plan_settle_names(struct plan *plan, bool renaming);
/* Sets all the probes, or none. */
int plan_install(const struct plan *plan);
