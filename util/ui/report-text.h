/* `perf report --stdio`, in upstream's layout. */
#pragma once

#include "profile/profile.h"
#include "ui/output.h"

struct report_text_options {
	const char *separator; /* between fields, or NULL for a table */
	double percent_limit;
	u64 most_lines;	    /* of each view; 0 for all */
	bool keeps_columns; /* even one that a filter leaves with one value */
	bool hierarchy;	    /* a level for each key, rather than a column */
	bool quiet;	    /* lines only */
	bool header;	    /* the recording's header has been shown */
};

void report_text_print(struct output *output, const struct profile *profile, const struct report_text_options *options);
/* "Samples: 12K of event 'cycles'" */
void report_text_add_samples(struct buffer *text, const struct view *view, u64 samples);
