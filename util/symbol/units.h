/* A dso's compilation units, found by address and decoded only when they are hit. Shared by lines.c and inlines.c. */
#pragma once

#include "base/intern.h"
#include "base/ranges.h"
#include "symbol/debug-info.h"
#include "symbol/lines.h"

struct unit {
	Dwarf_Off key; /* of its root entry */
	Dwarf_Die root;
	enum { UNIT_UNREAD, UNIT_BROKEN, UNIT_READY } state;
	bool lines_mended;
	enum { FUNCTIONS_UNREAD, FUNCTIONS_OUTERMOST, FUNCTIONS_ALL } functions_read;
	range_vec functions; /* items are indexes of the dso's `functions` */
};

struct function {
	Dwarf_Die entry;
	bool calls_read, call_sites_read;
	VEC(struct call_entry {
		struct inlined_call call; /* first, so that one leads to the other */
		Dwarf_Die entry;
		u32 depth;
	} *) calls;
	range_vec call_ranges;
};

struct lines {
	struct dso *dso;
	struct debug_info info;
	bool available, all_units_listed;
	TABLE(struct unit) units;
	range_vec unit_ranges;
	VEC(struct function) functions;
	TABLE(struct {
		const char *key; /* libdw's string */
		struct source_file *file;
	}) files;
	struct arena arena;
};

/* The dso's, opened on first use; NULL if it has no DWARF. Turns `address` into a link-time one. */
struct lines *lines_of(struct dso *dso, u64 *address);
/* Valid until the next call. */
struct unit *lines_unit_at(struct lines *lines, u64 address);
/* Adds the entry's ranges, but for those of discarded code. */
void lines_add_ranges(const struct lines *lines, Dwarf_Die *entry, u32 item, range_vec *ranges);
/* A file by its number in the unit with this root. */
const struct source_file *lines_file(struct lines *lines, Dwarf_Die *root, Dwarf_Word number);
/* From a jitdump. With `first`, the function's earliest line. */
struct source_place generated_line_at(struct dso *dso, u64 address, bool first);
/* Fills in the call sites of the function at `address`, if its inlined calls have been read. */
void inlines_read_call_sites(struct lines *lines, struct unit *unit, u64 address);
