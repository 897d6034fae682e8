/* From a linker's name to the one that people read. */
#pragma once

#include "base/buffer.h"

enum name_form {
	NAME_MANGLED,
	NAME_SHORT, /* "ns::work" */
	NAME_FULL,  /* "ns::work(int) [clone .cold]" */
};

/* Drops a symbol version and keeps "@plt". A name that cannot be demangled within the limits is added as it is. */
void demangle(struct buffer *out, const char *linkage_name, enum name_form form);

/* Without what a compiler adds to the name of a specialised copy; with `pieces`, also to that of a part split off. */
size_t length_without_copy_suffix(const char *name, bool pieces);
