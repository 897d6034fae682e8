/* Finds vmlinux and module files, by build-id, and says where their contents were at run time. */
#pragma once

#include "symbol/dso.h"

enum kernel_file_need { KERNEL_FILE_WITH_CODE, KERNEL_FILE_WITH_LINES };

/* A file of the kernel or a module, with dso->file_slide set and a module's sections placed; or NULL. */
struct elf_file *kernel_file_find(struct dso *dso, enum kernel_file_need need);

/* Fails, naming both build-ids, when the vmlinux that the user gave is not of the recorded kernel. */
int kernel_file_check_given(struct dso *kernel);

/* Where a module that is not installed may be: below the current folder. The caller frees it; NULL if it is not. */
char *module_file_nearby(const char *name, const struct build_id *id);
