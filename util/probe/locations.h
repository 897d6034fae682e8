/*
 * Where a variable is at a site, in terms that the kernel can follow. These return NULL, or why its value cannot be
 * had there: they never settle for a place that may hold something else.
 */
#pragma once

#include "probe/variables.h"

struct location {
	enum { BASE_FETCH, BASE_CONSTANT, BASE_ADDRESS /* one of the subject's */ } base;
	const char *fetch; /* in the kernel's syntax */
	s64 offset;	   /* added to the base; the whole of a constant or an address */
	bool in_memory;	   /* the sum is the value's address, and not the value */
	bool in_user_memory;
};

/* The problem with a parameter that the prologue has yet to store. */
extern const char not_stored_yet[];

/* Of `size` bytes at `offset` in the variable, which may be in pieces. */
const char *variable_locate(struct subject *subject, const struct site *site, struct variable *variable, s64 offset,
			    u64 size, struct location *location);
/* From a value to a part of it. */
const char *location_advance(struct location *location, s64 offset);
/* From a pointer to what it points at. */
const char *location_follow(struct subject *subject, const struct site *site, struct location *location);
const char *location_text(struct subject *subject, const struct site *site, const struct location *location,
			  const char **text);
