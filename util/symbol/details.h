/*
 * What `perf export` keeps of a dso's sampled functions, so that they can be annotated without any of its files.
 * details.c reads it; details-writer.c writes it. Documentation/file-format.md has the layout.
 */
#pragma once

#include "symbol/code.h"
#include "symbol/source.h"

struct details;

/* Where an instruction's operand leads. */
struct kept_target {
	u64 instruction; /* its shown address */
	struct code_target target;
};

struct kept_function {
	u64 start, size;
	struct declaration declaration;
	/* Its code; none if it was only a caller. */
	const u8 *bytes;
	u64 byte_count, shown_start;
	const char *section;
	u16 machine;
	const struct kept_target *targets;
	size_t target_count;
};

struct kept_row {
	u64 address; /* it holds until the next row */
	struct source_place place;
	const struct inlined_call *inlined;
	const struct kept_function *function; /* NULL where nothing was kept */
};

/* These give NULL when the recording has nothing for the address, or the dso. */
const struct kept_row *details_row_at(struct dso *dso, u64 address);
bool details_exist(struct dso *dso);
struct declaration details_declaration_of(const struct inlined_call *call);
void details_free(struct details *details);

struct wanted_function {
	struct symbol *symbol;
	bool whole;	   /* with its code and source; else only the lines at `addresses` */
	u64_vec addresses; /* ascending */
};

struct details_request {
	const struct wanted_function *functions; /* of one dso, by address */
	size_t count;
	struct sources *sources; /* NULL to leave source text out */
	const char **no_code;	 /* gets why a whole function has no code */
	string_vec *included;	 /* gets the paths of the files whose text was taken */
};

/* Appends them compressed, or nothing if there is nothing to keep. */
void details_write(struct buffer *packed, const struct details_request *request);
