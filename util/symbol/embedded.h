/* What a recording itself says about one of its objects: names, and after `perf export` code, lines and source. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/ranges.h"
#include "symbol/jit-code.h"
#include "symbol/symtab.h"

/* Zero-initialise. */
struct embedded {
	struct dso *dso; /* NULL until the recording says which it is */
	struct symtab functions;
	range_vec by_offset; /* items index `biases` */
	u64_vec biases;	     /* address minus offset */
	bool unsorted;
	placement_vec coming;	  /* a heap, with the first to apply on top */
	placement_vec placements; /* those whose time has come */
	struct buffer packed_details;
	struct details *details; /* see details.h */
	struct arena arena;
};

void embedded_free(struct embedded *embedded);

bool embedded_address(struct embedded *embedded, u64 offset, u64 *address);
/* An empty name is a function that had no symbol. */
const struct symtab_entry *embedded_function_at(struct embedded *embedded, u64 address);

/* Moves the placements up to `time` from `coming` to `placements`. */
void embedded_advance(struct embedded *embedded, u64 time);

struct embedded_name {
	u64 address, size, offset;
	const char *name;
};

typedef VEC(struct embedded_name) embedded_name_vec;

/* One object's part of a names record. The names must be in the order of their addresses. */
void embedded_write_names(struct buffer *out, const struct embedded_name *names, size_t count);
void embedded_write_placements(struct buffer *out, const struct placement *placements, size_t count);
/* False when they are damaged. */
bool embedded_read_names(struct embedded *embedded, struct cursor *in);
bool embedded_read_placements(struct embedded *embedded, struct cursor *in);
