/*
 * A site is what a report tells apart: a function or variable, or a single address where there is no name; and with
 * source lines, each line of those. A frame is one site for its function and one for each call inlined there.
 */
#pragma once

#include "session/filter.h"
#include "symbol/file-labels.h"

#define NO_FILE UINT32_MAX

struct site {
	struct site_key {
		struct symbol *symbol;
		u64 offset; /* of an address that has no symbol, or no line where lines are wanted; else 0 */
		u32 dso_id;
		u32 file, line; /* the file is an id in `files` */
		u32 unused;
	} key;
	struct dso *dso;
	u64 offset, address; /* of the first frame seen in it */
	u32 function;	     /* the site that stands for all of this function's lines */
	bool admitted;	     /* by the filter */
};

/* Zero-initialise. */
struct sites {
	TABLE(struct site) table;
	struct file_labels files;
	u32_vec of_frames;   /* the sites of one frame after another's, each outermost first */
	u32_vec frame_start; /* by frame, and one more: where its sites start */
};

/* Names all the frames, and gives each its sites. */
void sites_build(struct sites *sites, struct frames *frames, const struct filter *filter, struct progress *progress);
void sites_release(struct sites *sites);

static inline u32 sites_innermost(const struct sites *sites, u32 frame)
{
	return sites->of_frames.at[sites->frame_start.at[frame + 1] - 1];
}

#define each_site_of(site, sites, frame)                                                 \
	for (const u32 *(site) = &(sites)->of_frames.at[(sites)->frame_start.at[frame]]; \
	     (site) < &(sites)->of_frames.at[(sites)->frame_start.at[(frame) + 1]]; (site)++)
