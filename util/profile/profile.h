/* A recording, counted and named: what a report is made from. */
#pragma once

#include "profile/columns.h"
#include "profile/views.h"

#include <regex.h>

enum graph_style { GRAPH_ABSOLUTE, GRAPH_FRACTAL, GRAPH_FLAT, GRAPH_FOLDED, GRAPH_NONE };
enum graph_order { ORDER_DEFAULT, ORDER_CALLER, ORDER_CALLEE };
enum graph_value { VALUE_PERCENT, VALUE_PERIOD, VALUE_COUNT };

struct graph_options {
	enum graph_style style;
	enum graph_order order;
	enum graph_value value;
	double threshold; /* percent */
	u64 limit;	  /* branches shown at each fork; 0 for all */
	bool by_line;	  /* rather than by function */
	bool asked_for;
};

struct profile_options {
	const char *sort, *fields;
	const char *parent_pattern;
	const char *time_slice;
	const char *symbol_part; /* only functions with this in their names */
	struct graph_options graph;
	enum choice children, grouping, branches, inlined;
	u64 max_stack; /* 0 for no limit */
	bool show_samples, show_period, exclude_other, memory, nanoseconds, verbose, full_paths;
	bool hide_unresolved; /* as if samples and callers with no name had not been recorded */
	/* What to keep, though no column needs it. */
	unsigned details;
	bool lines, moments;
};

/* clang-format off */
#define WEIGHT_COLUMN_OPTIONS(options) \
	OPTION_FLAG('n', "show-nr-samples", &(options)->show_samples, "add a column with the number of samples"), \
	OPTION_FLAG(0, "show-total-period", &(options)->show_period, "add a column with the sum of periods")
/* clang-format on */

/* Takes a struct graph_options: -g's "graph,0.5,caller". */
option_setter graph_options_set;

struct profile {
	struct profile_options options; /* with every default settled */
	struct replay *replay;
	column_vec shown, order;
	struct field_columns fields;
	regex_t parent_pattern;
	bool has_parent_pattern;
	struct tally tally;
	struct sites sites;
	view_vec views;
	struct arena arena;
};

/* Reads the whole replay. Release the profile even after a failure. */
int profile_build(struct profile *profile, const struct profile_options *options, struct replay *replay);
void profile_release(struct profile *profile);

/* The two ends of profile_build(), for a caller that fills the tally. It may be named again after each change. */
int profile_init(struct profile *profile, const struct profile_options *options, struct replay *replay);
void profile_name(struct profile *profile);

/* The view of the event with this name; the first, if that is NULL. NULL after an error. */
const struct view *profile_view_of(const struct profile *profile, const char *event);
/* The stack above the row's own frame. */
u32 profile_callers_of(const struct profile *profile, const struct row *row);

static inline bool profile_hides_frame(const struct profile *profile, u32 frame)
{
	const struct frame *hit = &profile->replay->frames.table.at[frame];

	return profile->options.hide_unresolved && (!hit->symbol || hit->symbol->unnamed);
}

static inline bool profile_hides_row(const struct profile *profile, const struct row *row)
{
	return profile_hides_frame(profile, row->key.frame) ||
	       (profile->options.branches == CHOICE_YES && profile_hides_frame(profile, row->key.other_frame));
}

static inline bool profile_has_children(const struct profile *profile)
{
	return profile->options.children == CHOICE_YES;
}

static inline const char *profile_heading(const struct profile *profile, const struct column *column)
{
	return column->kind == COLUMN_OVERHEAD && profile_has_children(profile) ? "Self" : column->heading;
}

/* The column's position among an entry's cells; past them if the profile does not have it. */
static inline size_t profile_cell_of(const struct profile *profile, const struct column *column)
{
	size_t cell = 0;

	while (cell < profile->order.count && profile->order.at[cell] != column)
		cell++;
	return cell;
}
