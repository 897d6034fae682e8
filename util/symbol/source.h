/* Source text. A file that is not what was compiled is never passed off as such. */
#pragma once

#include "base/intern.h"
#include "symbol/lines.h"

struct source_options {
	const char *prefix; /* put before each path, */
	u64 prefix_strip;   /* after dropping this many of its leading folders */
};

enum source_state {
	SOURCE_MISSING,
	SOURCE_SOUND,	  /* its checksum matches, or it is older than the program */
	SOURCE_NEWER,	  /* than the program, with no checksum to go by */
	SOURCE_DIFFERENT, /* its checksum does not match, or a function has moved */
};

struct source_text {
	const struct source_file *file;
	const char *found_path;
	enum source_state state;
	const char *moved_function; /* the one that shows it to be different, if that is how we know */
	u8 checksum[16];	    /* the one that matched */
	string_vec lines;	    /* from line 1, as they are in the file but for their ends */
};

/* Zero-initialise, and set the options. */
struct sources {
	struct source_options options;
	struct interner keys;
	const struct source_file *last_file; /* most calls ask for the same again */
	struct source_text *last_text;
	VEC(struct source_text *) texts;
	struct arena arena;
};

void sources_release(struct sources *sources);

/* Wall-clock nanoseconds. `file` may be NULL. */
u64 source_build_time(struct dso *dso, const struct source_file *file);

/* Never NULL. `dso` is the one whose debug information names the file. */
struct source_text *sources_get(struct sources *sources, struct dso *dso, const struct source_file *file);
/* Withholds a newer file if the function is no longer on its line. */
void source_check_declaration(struct source_text *text, const struct declaration *declaration);

/* NULL when it is withheld or has no such line. */
const char *source_line(const struct source_text *text, u32 number);
/* Adds a line as printable UTF-8, with tabs as spaces. Bytes that are not UTF-8 are taken for Latin-1. */
void source_line_add(struct buffer *out, const char *line);
/* What to tell the user about a file that is not sound, with the cure; else NULL. The caller frees it. */
char *source_explanation(const struct source_text *text, const struct dso *dso);

/* Tells the user what they are about to hand on. The interner can only be released after this. */
void say_included_sources(const char *lead, struct interner *paths);
