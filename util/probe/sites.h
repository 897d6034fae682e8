/* From the point that a user names to the instructions that get a probe. */
#pragma once

#include "probe/scopes.h"
#include "probe/syntax.h"

struct site {
	u64 address;
	const char *name;		   /* of the function or marker, as report shows it */
	const char *signature;		   /* tells overloads apart; NULL if it is not known */
	const struct symtab_entry *symbol; /* by which it was found, at the start of a function's own code */
	struct scope *scope;		   /* or NULL */
	u32 line;			   /* if it was found by one */
	u32 view;			   /* of that line's row */
	bool is_entry;			   /* of a function, or of an inlined copy */
	/* Of an SDT marker. */
	const char *provider, *operands;
	u64 semaphore;
};

typedef VEC(struct site) site_vec;

enum { SITES_NONE = 1 };

/*
 * These give at least one site, in the order of their addresses, or report an error. If no function has the
 * name, they say nothing and return SITES_NONE.
 */
int sites_find(struct subject *subject, const struct probe_point *point, bool no_inlines, site_vec *sites);
/* The entry of each copy of the function. */
int sites_of_function(struct subject *subject, const struct probe_point *point, bool no_inlines, site_vec *sites);

/* Reports that no function has the point's name, and which come near. Returns -1. */
int sites_report_none(struct subject *subject, const struct probe_point *point);
