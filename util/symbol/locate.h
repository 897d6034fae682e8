/* Finds the files that may supply a dso's names. Each candidate is checked against the dso's identity first. */
#pragma once

#include "symbol/dso.h"

/* NULL with dso->problem set when no file is known to be the one that was mapped. */
struct elf_file *locate_image(struct dso *dso);
/* The separate debug file that belongs to dso->image, or NULL. */
struct elf_file *locate_debug_file(struct dso *dso);

/* Whether an open file is the inode that a mapping names. Devices are left out: overlayfs and btrfs show two. */
bool is_mapped_inode(int fd, const struct identity *identity);
