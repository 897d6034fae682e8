/* A dso's compilation units, found by address and decoded only when they are hit. */
#pragma once

#include "base/cursor.h"
#include "base/intern.h"
#include "base/ranges.h"
#include "symbol/debug-info.h"
#include "symbol/lines.h"

#include <pthread.h>

struct unit {
	Dwarf_Off key;	     /* of its root entry */
	struct lines *lines; /* whose handles it is read with */
	Dwarf_Die root;
	enum { UNIT_UNREAD, UNIT_BROKEN, UNIT_READY } state;
	bool lines_mended, skipped_namespaces;
	enum { FUNCTIONS_UNREAD, FUNCTIONS_AT_TOP, FUNCTIONS_OUTERMOST, FUNCTIONS_ALL } functions_read;
	range_vec functions; /* items are indexes of `lines->functions` */
};

/* A function, or an inlined copy of one. The calls right inside it are read when an address first leads there. */
struct function {
	Dwarf_Die entry;
	struct inner_calls *inner;
};

/* A libdw handle serves one thread. So the dso's own has helpers, which share its `units` and decode some of them. */
struct lines {
	struct dso *dso;
	VEC(struct lines *) helpers;
	pthread_mutex_t lock; /* the dso's own is held to change the dso */
	struct debug_info info;
	bool available, walked, all_units_listed;
	bool wants_call_sites;
	size_t touched; /* see lines_note_reading() */
	TABLE(struct unit) units;
	range_vec unit_ranges;
	VEC(struct function) functions;
	TABLE(struct {
		const char *key; /* libdw's string */
		struct source_file *file;
	}) files;
	TABLE(struct {
		const void *key;  /* an entry's address */
		const char *name; /* qualified; NULL until it is asked for */
		u64_vec children; /* their addresses; likewise */
	}) scopes;
	struct arena arena;
};

/* The dso's, opened on first use; NULL if it has no DWARF. Turns `address` into a link-time one. */
struct lines *lines_of(struct dso *dso, u64 *address);
/* Valid until the next call. */
struct unit *lines_unit_at(struct lines *lines, u64 address);
/* The two in one; NULL if there is no such unit. */
struct unit *dso_unit_at(struct dso *dso, u64 *address);
/* Returns how many helpers it has, up to `count`. */
size_t lines_add_helpers(struct lines *lines, size_t count);
/* Gives a reader a unit whose functions have not been read. */
void lines_take_unit(struct lines *reader, struct unit *unit);
/* The bytes of a section as libdw reads them; none if it is missing. */
struct cursor lines_section(const struct lines *lines, const char *name);
/* Completes `units`, whose items then stay where they are. */
void lines_list_units(struct lines *lines);
/* NULL if it cannot be read. */
struct unit *lines_read_unit(struct lines *lines, struct unit *unit);
bool unit_is_c(struct unit *unit);
/* The entry that has the unit's others below it: with split DWARF, that of a .dwo file. */
bool lines_unit_entries(const struct lines *lines, struct unit *unit, Dwarf_Die *root);
/* Valid until the next call. */
struct function *lines_function_at(struct lines *lines, struct unit *unit, u64 address);
struct declaration lines_declaration(struct lines *lines, const struct unit *unit, const Dwarf_Die *entry);

struct line_row {
	u64 address;
	struct source_place place;
	u32 column;
	u32 view; /* how many rows before it have the same address */
	bool starts_statement, ends_prologue;
};

typedef VEC(struct line_row) line_row_vec;

/* Adds the unit's whole line table, by address. */
void lines_add_rows(struct lines *lines, struct unit *unit, line_row_vec *rows);
/* Adds the entry's ranges, but for those of discarded code. */
void lines_add_ranges(const struct lines *lines, Dwarf_Die *entry, u32 item, range_vec *ranges);
/* A file by its number in the unit with this root. */
const struct source_file *lines_file(struct lines *lines, Dwarf_Die *root, Dwarf_Word number);
/* From a jitdump. With `first`, the function's earliest line. */
struct source_place generated_line_at(struct dso *dso, u64 address, bool first);
/* Says that about this many bytes of entries were read. Their pages are let go from time to time. */
void lines_note_reading(struct lines *lines, size_t bytes);
/* Fills in the sites of the inlined calls at `address` that have been read, and from now on those of any others. */
void inlines_read_call_sites(struct lines *lines, struct unit *unit, u64 address);
