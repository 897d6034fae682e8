/* Source lines and inlined functions. Addresses are the dso's own; what is returned lasts as long as the dso. */
#pragma once

#include "symbol/dso.h"

struct kept_line {
	u64 number;
	const char *text;
};

struct source_file {
	const char *path; /* as it was compiled, without "." and "..", and absolute if the compiler's folder was */
	const char *given_path; /* with them, as a debuginfod server knows it */
	/* The start of a line table that lists the file with its MD5 sum, or NULL. */
	const u8 *checksums;
	size_t checksums_size;
	/* From an export: some of its lines, whether it was newer than the program then, and when that was built. */
	const struct kept_line *kept_lines;
	size_t kept_count;
	bool kept_newer;
	u64 built;
};

struct source_place {
	const struct source_file *file; /* NULL when it is not known */
	u32 line;
};

struct inlined_call {
	struct symbol *function;
	struct source_place call_site;	  /* known only after dso_line_at() for an address in the call */
	const struct inlined_call *outer; /* the inlined function that made the call, or NULL */
};

/* The line of the function that holds the code: the outermost call's, or `place` if `call` is NULL. */
static inline struct source_place outermost_place(const struct inlined_call *call, struct source_place place)
{
	for (; call; call = call->outer)
		place = call->call_site;
	return place;
}

/* Opens its debug information, if it has any. This too happens by itself. */
void dso_open_lines(struct dso *dso);
bool dso_has_lines(struct dso *dso);

enum line_detail { WITH_INLINED = 1, WITH_LINES = 2 };

/* Does the slow part of the next two for many addresses at once, on several threads. */
void dso_read_lines_ahead(struct dso *dso, const u64_vec *addresses, unsigned details);
/* The innermost, or NULL. */
const struct inlined_call *dso_inlined_at(struct dso *dso, u64 address);
/* The line of the innermost function. */
struct source_place dso_line_at(struct dso *dso, u64 address);

/* What stands for "file:line" where there is none: "function+12", or "dso[1a2b]". */
void add_place_without_line(struct buffer *text, const struct dso *dso, struct symbol *symbol, u64 address);

struct declaration {
	const char *name; /* as the source has it, without scopes; or NULL */
	struct source_place place;
};

/* Of the function that was inlined; or, if `call` is NULL, of the one that holds the address. */
struct declaration dso_declaration_at(struct dso *dso, u64 address, const struct inlined_call *call);

void lines_free(struct lines *lines);
