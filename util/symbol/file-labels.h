/* Short names for source files: the base name, with as many folders as it takes to tell it from the others. */
#pragma once

#include "base/intern.h"

/* Zero-initialise. */
struct file_labels {
	bool full_paths;
	struct interner paths, base_names;
	VEC(struct labelled_file {
		const char *label;
		u32 earlier_namesake; /* its id plus one, or 0 */
	}) files;
	u32_vec last_of_name; /* likewise */
};

/* The same path gives the same id. */
u32 file_labels_add(struct file_labels *labels, const char *path);
/* Printable. It is settled on first use, among the files that have been added by then. */
const char *file_labels_get(struct file_labels *labels, u32 id);
void file_labels_release(struct file_labels *labels);
