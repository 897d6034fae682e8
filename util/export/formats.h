/* The formats that a profile is exported in. Each appends a whole file to the output's text. */
#pragma once

#include "profile/flame.h"
#include "symbol/source.h"
#include "ui/output.h"

struct exported {
	const struct histogram *histogram;
	const struct flame *flame; /* of that histogram */
	/* In a comparison, the recording that is the flame's first side; the histogram is then its second. Else NULL.
	 */
	const char *before;
	struct sources *sources;   /* NULL to leave source text out */
	struct interner *included; /* gets the paths of the files whose text was taken */
};

typedef void format_writer(struct output *output, const struct exported *exported);

format_writer folded_write, svg_write, page_write, pprof_write, firefox_write;

struct format {
	const char *name, *ending;
	format_writer *write;
	bool by_name, with_threads; /* of the flame */
	bool lines, moments;	    /* of the profile */
	bool compares, is_binary;
};

/* By `name`, or else by the ending of `path`. NULL if there is none. */
const struct format *format_for(const char *name, const char *path);
/* Writes all of it to `path`, where "-" is standard output, or leaves what was there. */
int format_save(const struct format *format, const struct exported *exported, const char *path);

/* Names the busiest command. It is printable, and the caller frees it. */
char *exported_title(const struct exported *exported);

struct export_options {
	const struct format *format;
	const char *output, *event;
	struct replay_options replay;
	enum choice inlined;
	u64 max_stack;
	const struct source_options *source; /* NULL to leave source text out */
};

int export_profile(const struct export_options *options);
