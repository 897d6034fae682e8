/* DWARF's types. A type whose `addr` is NULL is void, or cannot be read. */
#pragma once

#include "probe/subject.h"

/* That of a variable, a member or a function's result, or what a pointer or array has. Without typedefs and const. */
Dwarf_Die type_of(const struct lines *lines, const Dwarf_Die *entry);
/* DW_TAG_*, or 0. */
int type_tag(Dwarf_Die type);
/* 0 if it is not known. */
u64 type_size(const struct subject *subject, Dwarf_Die type);

enum type_class { TYPE_OTHER, TYPE_SIGNED, TYPE_UNSIGNED, TYPE_POINTER, TYPE_FLOAT, TYPE_STRUCTURE, TYPE_ARRAY };

enum type_class type_class_of(const struct lines *lines, Dwarf_Die type);

struct member {
	Dwarf_Die type;
	u64 bit_offset;
	u64 bit_size; /* of a bit field, else 0 */
};

/* Also looks in base classes and in members that have no name. */
bool type_find_member(const struct subject *subject, Dwarf_Die type, const char *name, struct member *member);
/* The bytes from one index to the next in this dimension, or 0. `is_last` is set if the array has no further one. */
u64 type_stride(const struct subject *subject, Dwarf_Die array, int dimension, bool *is_last);
/* Adds the name of a variable's type. */
void add_type_name(struct buffer *text, const struct lines *lines, const Dwarf_Die *variable);
