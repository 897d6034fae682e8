/* Reading DWARF's entries, through the references between them. */
#pragma once

#include "symbol/units.h"

#include <dwarf.h>

/* A damaged file may nest entries without end, or have them refer to each other. */
enum { MAX_NESTING = 1024, MAX_ORIGINS = 16 };

#define each_child(child, parent)                                                              \
	for (Dwarf_Die child, *more_ = dwarf_child(parent, &(child)) ? NULL : &(child); more_; \
	     more_ = dwarf_siblingof(&(child), &(child)) ? NULL : more_)

/*
 * For a recursion through nested entries; zero-initialise. It only goes forwards, since an entry whose "sibling" is
 * its own child would double the work at each level. Never leave the loop early.
 */
struct entry_walk {
	int depth;
	const void *reached;
};

bool entry_walk_enter(struct entry_walk *walk, Dwarf_Die *parent, Dwarf_Die *child);
bool entry_walk_on(struct entry_walk *walk, Dwarf_Die *child);

#define each_child_in_walk(child, parent, walk)                                                           \
	for (Dwarf_Die child, *more_ = entry_walk_enter(walk, parent, &(child)) ? &(child) : NULL; more_; \
	     more_ = entry_walk_on(walk, &(child)) ? more_ : NULL)

/* `reference` may be NULL. */
bool entry_follow(const struct lines *lines, Dwarf_Attribute *reference, Dwarf_Die *entry);
/* The abstract entry or declaration that it stands for in the end; else itself. */
Dwarf_Die entry_origin(const struct lines *lines, Dwarf_Die entry);

/* These take an attribute from the entry, or from one that it stands for. */
Dwarf_Attribute *entry_attribute(const struct lines *lines, Dwarf_Die entry, unsigned name, Dwarf_Attribute *attribute);
const char *entry_string(const struct lines *lines, const Dwarf_Die *entry, unsigned name);
u64 entry_number(const struct lines *lines, const Dwarf_Die *entry, unsigned name, u64 otherwise);
/* That of C++ or Rust, or NULL. */
const char *entry_mangled_name(const struct lines *lines, const Dwarf_Die *entry);
/* With its namespaces and classes. It lasts as long as `lines`. */
const char *entry_qualified_name(struct lines *lines, const Dwarf_Die *entry);

Dwarf_Word attribute_number(Dwarf_Attribute *attribute, Dwarf_Word otherwise);
