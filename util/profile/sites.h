/* A site is what a report tells apart: a function or variable, or a single address where there is no name. */
#pragma once

#include "session/filter.h"

struct site {
	struct {
		const struct symbol *symbol;
		u64 offset; /* when there is no symbol */
		u64 dso_id;
	} key;
	struct frame frame; /* the first one seen in it */
	bool admitted;	    /* by the filter */
};

/* Zero-initialise. */
struct sites {
	TABLE(struct site) table;
	u32_vec of_frame;
};

/* Names all the frames, and gives each its site. */
void sites_build(struct sites *sites, struct frames *frames, const struct filter *filter, struct progress *progress);
void sites_release(struct sites *sites);
