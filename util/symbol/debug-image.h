/*
 * A file's debug sections as libdw needs them: expanded, and relocated. libdw cannot expand zstd, would expand
 * every section whether it is wanted or not, and applies no relocations.
 */
#pragma once

#include "symbol/elf-file.h"

enum debug_need { NEED_NOTHING, NEED_FRAMES, NEED_LINES, NEED_VARIABLES /* and lines */ };

/*
 * Sets `image` to a new file in memory with just the needed sections, or to NULL if `file` will do as it is.
 * False, with the name of the section in `damaged`, when one cannot be expanded.
 */
bool debug_image_make(const struct elf_file *file, enum debug_need need, struct elf_file **image, const char **damaged);

/* Finds ".debug_NAME", or its older compressed form. */
bool debug_section_named(const struct elf_file *file, const char *name, struct section *section);

static inline bool elf_has_debug_info(const struct elf_file *file)
{
	return debug_section_named(file, "info", &(struct section){0});
}
