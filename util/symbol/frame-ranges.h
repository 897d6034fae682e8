/* The address range of each function in .eh_frame, which a stripped file still has. */
#pragma once

#include "symbol/elf-file.h"
#include "symbol/symtab.h"

/* Adds entries whose names are empty. */
void frame_ranges_add(const struct elf_file *file, struct symtab *ranges);
