/* The columns of a report, which are also what --sort takes. */
#pragma once

#include "profile/sites.h"
#include "profile/tally.h"

/* Everything that a column may show about one line of a report. */
struct subject {
	const struct circumstance *circumstance;
	const struct site *site, *other_site;
	const struct site *parent; /* the caller that --parent matched, or NULL */
	const struct threads *threads;
	const struct sites *sites;
	const struct traces *traces;
	const struct field_keys *fields; /* NULL if no column is a field */
	bool verbose, nanoseconds;
};

enum column_kind {
	COLUMN_CHILDREN,
	COLUMN_OVERHEAD,
	COLUMN_SAMPLES,
	COLUMN_PERIOD,
	COLUMN_OF_SAMPLE, /* the same for every frame of a stack */
	COLUMN_OF_SITE,
};

struct column {
	const char *name;
	const char *heading;
	enum column_kind kind;
	unsigned details; /* that the tally must keep */
	/* Subjects with equal values share a line. */
	u64 (*value)(const struct subject *subject);
	void (*format)(struct buffer *text, const struct subject *subject);
	bool needs_lines;
	bool numeric;	/* ordered by value rather than by text */
	bool is_symbol; /* starts with a level such as "[k] ", and is not padded when it is last */
	int least_width;
	u32 field; /* of a tracepoint: the number of its key, from 1 */
};

u64 column_value(const struct column *column, const struct subject *subject);
void column_format(const struct column *column, struct buffer *text, const struct subject *subject);

static inline bool column_is_weight(const struct column *column)
{
	return column->kind < COLUMN_OF_SAMPLE;
}

typedef VEC(const struct column *) column_vec;

/* The columns that are fields of one recording's tracepoints. Zero-initialise, and set `traces`. */
struct field_columns {
	struct traces *traces;
	struct field_keys keys;
	column_vec columns;
	struct arena arena;
};

void field_columns_release(struct field_columns *fields);

/* By its exact name; NULL if there is none. */
const struct column *column_named(const char *name);
/* Appends those of a comma-separated list that are not there yet. Names may be abbreviated. */
int columns_parse(column_vec *columns, const char *list, struct field_columns *fields);
bool columns_have(const column_vec *columns, const char *name);

/* The site's name alone, as call graphs show it. */
void site_add_name(struct buffer *text, const struct site *site);
/* "file.c:12"; or, where there is no line, the function and an offset. */
void site_add_line(struct buffer *text, const struct sites *sites, const struct site *site);
