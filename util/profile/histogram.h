/* One view of a profile as the sorted lines of a report, with the tree of calls behind them. */
#pragma once

#include "profile/profile.h"

#define NO_CALL UINT32_MAX

struct entry {
	struct {
		u32 context; /* stands for the values of the columns that belong to the sample */
		u32 place;   /* and this for those that belong to the site */
	} key;
	struct subject subject;
	struct weight *self; /* by member */
	u64 *children;	     /* by member: the period of the samples with this line anywhere in their stack */
	const char **cells;  /* by position in the profile's `order`; NULL for weights */
	u32 first_call;	     /* of the first member's calls that belong to this line */
	u32 calls_on_path;   /* used while summing */
	u32 depth;	     /* of its outermost call: among equals, callers come first */
	bool admitted;
};

/* A node of the tree of all stacks, by site. Each context and member has a root of its own, which has no site. */
struct call {
	struct weight total, self;
	u32 first_child, next_sibling;
	u32 entry;
	u32 next_of_entry;
	u32 outer; /* the nearest call above that belongs to the same line */
};

struct histogram {
	const struct profile *profile;
	const struct view *view;
	TABLE(struct entry) entries;
	VEC(struct entry *) lines; /* the admitted entries, in order */
	struct stack_table tree;   /* items are site ids, but for roots */
	VEC(struct call) calls;	   /* by node of `tree` */
	u32_vec call_of_row;	   /* NO_CALL for a row that is not in the view */
	struct arena arena;
};

void histogram_build(struct histogram *histogram, const struct profile *profile, const struct view *view);
void histogram_release(struct histogram *histogram);
/* Makes each view's totals those of the samples that pass the filters, so that shares are of them. */
void histogram_narrow_totals(struct profile *profile);

/* What the line is ranked by: Children if that is shown, else its own weight. Of the first member. */
static inline u64 entry_period(const struct histogram *histogram, const struct entry *entry)
{
	return profile_has_children(histogram->profile) ? entry->children[0] : entry->self[0].period;
}

/* The number in one of the weight columns. */
static inline u64 entry_weight(const struct entry *entry, enum column_kind kind, u32 member)
{
	if (kind == COLUMN_CHILDREN)
		return entry->children[member];
	return kind == COLUMN_SAMPLES ? entry->self[member].samples : entry->self[member].period;
}

#define each_call_of(id, entry, calls) \
	for (u32 id = (entry)->first_call; (id) != NO_CALL; (id) = (calls)[id].next_of_entry)

/* Whether the row's samples are in the view and pass the filters. Inlined code passes if what holds it does. */
static inline bool histogram_admits_row(const struct histogram *histogram, u32 row)
{
	const struct profile *profile = histogram->profile;
	bool in_view = histogram->call_of_row.at[row] != NO_CALL;

	if (!in_view || (!filter_has_frames(&profile->replay->filter) && !profile->options.symbol_part))
		return in_view;
	each_site_of (site, &profile->sites, profile->tally.rows.at[row].key.frame)
		if (profile->sites.table.at[*site].admitted)
			return true;
	return false;
}
