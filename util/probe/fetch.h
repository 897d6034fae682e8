/* From a probe's arguments, such as `file->f_mode:u`, to what the kernel is to fetch for them. */
#pragma once

#include "probe/sites.h"

struct fetch {
	const char *source;  /* as the user would call it */
	const char *name;    /* or NULL */
	const char *text;    /* in the kernel's syntax */
	const char *type;    /* or NULL */
	const char *problem; /* why it cannot be fetched, or NULL */
	bool optional;	     /* the user did not name it */
};

typedef VEC(struct fetch) fetch_vec;

/* Adds one, or for $vars and $params any number. */
void fetches_add(struct subject *subject, const struct site *site, bool at_return,
		 const struct probe_argument *argument, fetch_vec *fetches);
