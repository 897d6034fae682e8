/* `perf annotate --stdio`: chooses the functions and prints them, hottest first. */
#pragma once

#include "ui/annotation-text.h"

struct annotate_options {
	const char *symbol; /* NULL for every function with samples */
	double percent_limit;
	enum choice grouping;
	struct annotation_text_options text;
	struct disassembler_options disassembler;
	struct source_options source;
};

/* Reports options that make no sense together. */
int annotate_options_check(const struct annotate_options *options);

/* Reads the whole replay, and finishes it. */
int annotate_print(struct output *output, struct replay *replay, const struct annotate_options *options);
