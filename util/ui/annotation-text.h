/* One annotated function as text: upstream's --stdio or --stdio2 layout, or its source by line. */
#pragma once

#include "profile/annotation.h"
#include "symbol/file-labels.h"
#include "ui/output.h"

struct annotation_text_options {
	bool by_line, hide_source, raw_bytes, line_summary, show_samples, show_period, full_paths;
	bool brief;    /* --stdio2: offsets, labels and arrows, and no zeros */
	u64 frequency; /* of the samples, for its heading; 0 if they have a fixed period */
};

struct annotation_row {
	size_t text;			   /* where it starts; it ends at a newline */
	const struct weight *weights;	   /* by member, or NULL */
	const struct annotated *annotated; /* NULL unless it is an instruction */
};

typedef VEC(struct annotation_row) annotation_row_vec;

/* The same listing for a browser, which draws the headings, weights and addresses itself. */
void annotation_rows_add(annotation_row_vec *rows, struct buffer *text, struct annotation *annotation,
			 const struct annotation_text_options *options);

void annotation_text_add(struct output *output, struct annotation *annotation,
			 const struct annotation_text_options *options);
