/* Finds the files that may supply a dso's names. Each candidate is checked against the dso's identity first. */
#pragma once

#include "symbol/dso.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* NULL with dso->problem set when no file is known to be the one that was mapped. */
struct elf_file *locate_image(struct dso *dso);
/* The separate debug file that belongs to dso->image, or NULL. */
struct elf_file *locate_debug_file(struct dso *dso);

struct elf_file *download_debug_file(struct dso *dso);
/* The file that `file` names at `link` as holding part of its debug information; `fits` checks a candidate. */
struct elf_file *locate_common_debug_file(struct dso *dso, const struct elf_file *file, const char *link,
					  const struct build_id *id,
					  bool (*fits)(const struct elf_file *candidate, const struct build_id *id));
/* Where a distribution puts it. The caller frees it. */
char *debug_file_by_build_id(const char *root, const struct build_id *id);

/* Whether an open file is the inode that a mapping names. Devices are left out: overlayfs and btrfs show two. */
bool is_mapped_inode(int fd, const struct identity *identity);
