/* Facts about the kernel that this process runs on. */
#pragma once

#include "symbol/elf-file.h"

/* No kernel's image is larger. */
#define KERNEL_EXTENT (128 * MIB)

/* Empty when the kernel or module has none. */
struct build_id running_kernel_build_id(void);
struct build_id running_module_build_id(const char *name);

struct kernel_reference {
	const char *name; /* "_text", or "_stext" where that is all there is */
	u64 address;	  /* 0 when addresses are hidden from us */
};

/* Reads only the start of `kallsyms_path`, so it is quick. */
struct kernel_reference kernel_reference_in(const char *kallsyms_path);

struct loaded_module {
	u64 start, size;
	char name[64];
	struct build_id build_id; /* left for the caller to fill in */
};

typedef VEC(struct loaded_module) loaded_module_vec;

/* By address, and cut so that they do not overlap. None when addresses are hidden from us. */
void running_modules(loaded_module_vec *modules);

/* kernel.perf_event_paranoid */
s64 kernel_paranoia(void);
/* The command that would show this user the kernel's addresses. The caller frees it. */
char *kernel_addresses_cure(void);

/* The vdso of processes of our own word size. */
struct elf_file *running_vdso(void);

/* "/lib/modules/…/hot-mod.ko.xz" and "[hot_mod]" both give "hot_mod". The caller frees it. */
char *module_name_from_path(const char *path);
