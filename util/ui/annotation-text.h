/* One annotated function as text: upstream's --stdio layout, or its source by line. */
#pragma once

#include "profile/annotation.h"
#include "symbol/file-labels.h"
#include "ui/output.h"

struct annotation_text_options {
	bool by_line, hide_source, raw_bytes, line_summary, show_samples, show_period, full_paths;
};

void annotation_text_add(struct output *output, struct annotation *annotation,
			 const struct annotation_text_options *options);
