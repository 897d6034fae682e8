/* A dso's DWARF, opened for libdw. */
#pragma once

#include "symbol/debug-image.h"
#include "symbol/dso.h"

#include <elfutils/libdw.h>

struct dwarf_file {
	Dwarf *dwarf;
	struct elf_file *file; /* whose sections `dwarf` reads */
	struct elf_file *made; /* that file, if it is a debug image */
};

struct debug_info {
	struct dwarf_file main;
	struct dwarf_file common; /* what dwz has moved into a file that several share */
	struct elf_file *common_file;
	u64 code_start; /* anything below is what the linker left of a function that it discarded */
};

/* False when the dso has none, with a problem set if it should have had. Release it either way. */
bool debug_info_open(struct debug_info *info, struct dso *dso, enum debug_need need);
/* New handles on the same files, for another thread. Release them first. */
bool debug_info_reopen(struct debug_info *again, const struct debug_info *info);
/* The dwz file that `file` needs, or NULL. `id` is what it is known by; `link` gets its name if there should be one. */
struct elf_file *debug_info_common_file(struct dso *dso, const struct elf_file *file, struct build_id *id,
					const char **link);
/* By its build-id, or the checksum that DWARF 5 gives a common file. */
bool debug_info_has_id(const struct elf_file *file, const struct build_id *wanted);
void debug_info_release(struct debug_info *info);
