/* The relocations of a file that was never linked, such as a kernel module. Its sections must have been placed. */
#pragma once

#include "symbol/elf-file.h"

struct relocation {
	u64 offset; /* in the section that it applies to */
	u32 type;
	u64 value;	  /* the symbol's address plus the addend; only the addend if the symbol is not in this file */
	const char *name; /* of a symbol that is not in this file, else NULL */
};

typedef VEC(struct relocation) relocation_vec;

/* Those of one section, by offset. */
void relocations_of(const struct elf_file *file, const struct section *section, relocation_vec *relocations);
/* Applies the kinds that debug information uses to a copy of the section. */
void relocations_apply(const struct elf_file *file, const struct section *section, u8 *bytes, size_t size);
