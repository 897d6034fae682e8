/* `perf diff` from start to finish. */
#pragma once

#include "export/formats.h"
#include "ui/diff-text.h"

struct diff_options {
	const char *inputs[SIDES];
	struct replay_options replay;
	const char *sort;
	bool children;
	struct diff_text_options text;
	const struct format *format; /* NULL for a table */
	const char *output;
};

int diff_run(const struct diff_options *options);
