/* The browser's lines with the call graphs that are open under them. A graph is made only when it comes into view. */
#pragma once

#include "browser/views.h"
#include "profile/call-graph.h"

enum fold { FOLD_UNSET, FOLD_CLOSED, FOLD_OPEN, FOLD_ALL_OPEN };

struct outline_row {
	u64 identity; /* lasts from one histogram to the next */
	const struct site *site;
	u64 period; /* 0 where it is the same as on the row above */
	int depth;
	char mark; /* '+', '-' or ' ' */
};

typedef VEC(struct outline_row) outline_row_vec;

struct position {
	size_t line;
	size_t row; /* 0 is the line itself */
};

/* Zero-initialise, and set the browser. */
struct outline {
	const struct browser *browser;
	bool all_open;
	TABLE(struct {
		u64 key;
		enum fold fold;
	}) folds;
	TABLE(struct {
		const struct entry *key;
		outline_row_vec rows;
	}) made;
	struct call_graph graph;
	u64 generation;
};

void outline_release(struct outline *outline);

bool outline_has_graphs(const struct outline *outline);
u64 outline_identity(const struct outline *outline, size_t line);
/* Valid until the next call of any of these. */
const outline_row_vec *outline_rows(struct outline *outline, size_t line);

void outline_fold(struct outline *outline, struct position position, enum fold fold);
void outline_fold_all(struct outline *outline, bool open);

/* Moves down by as many rows as there are, up to `rows`; or up, for a negative number. Returns how many. */
long outline_step(struct outline *outline, struct position *position, long rows);
