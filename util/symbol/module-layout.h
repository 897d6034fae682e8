/*
 * Every section of a module file starts at 0, and where the kernel put each cannot be told from the file. Here the
 * sections get addresses at which their distance from the module's start is what it was at run time.
 */
#pragma once

#include "symbol/dso.h"

/* Sets the file's section addresses and dso->file_slide. False if it is no module. */
bool module_layout_apply(struct dso *dso, struct elf_file *file);
