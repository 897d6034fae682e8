/* The functions, inlined copies and blocks that are around an address. All of this lasts as long as the subject. */
#pragma once

#include "probe/subject.h"

struct scope {
	Dwarf_Die entry;
	struct scope *outer; /* NULL for a function with code of its own */
	struct unit *unit;
};

struct scope *scope_new(struct subject *subject, struct unit *unit, const Dwarf_Die *entry, struct scope *outer);
/* The function whose own code holds the address, or NULL. */
struct scope *scope_of_function_at(struct subject *subject, u64 address);
/* The innermost, or NULL. Given a `place`, that of the function which has that line: several may share an address. */
struct scope *scope_at(struct subject *subject, u64 address, const struct source_place *place);
/* The function or inlined copy that a block is in. */
struct scope *scope_function(struct scope *scope);
struct declaration scope_declaration(struct subject *subject, struct scope *scope);
/* Where an inlined copy is entered, or 0. */
u64 entry_start(Dwarf_Die *entry);

/* The compiler, which gcc follows with its flags; or "". */
const char *unit_producer(struct subject *subject, struct unit *unit);
bool same_file(const struct source_file *a, const struct source_file *b);
/* Whether the user's `name` is the end of the path. */
bool path_is_called(const char *path, const char *name);
