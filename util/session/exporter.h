/* `perf export -o FILE.data`: a recording that also carries the code, lines and source of its sampled functions. */
#pragma once

#include "session/rewriter.h"
#include "symbol/source.h"

struct export_choice {
	const char *pattern; /* a glob that the functions' names must match, or NULL */
	bool only_kernel, only_user, no_source;
	double least_percent;
	struct source_options source;
};

/* Sets the embedding and the callback of `rewriting`. Says which source files it included. */
int export_recording(struct rewrite_options *rewriting, const struct export_choice *choice);
