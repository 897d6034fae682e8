/* Gives each distinct run of bytes (a name, a stack) a dense id and one lasting copy. Zero-initialise. */
#pragma once

#include "base/table.h"

struct interner {
	VEC(struct interned {
		const void *bytes; /* 8-byte aligned, and followed by a NUL */
		size_t size;
	}) items;
	struct hash_index index;
	struct arena arena;
};

u32 intern(struct interner *interner, const void *bytes, size_t size);
/* Interns them, and says whether this was the first time. */
bool intern_is_new(struct interner *interner, const void *bytes, size_t size);
/* Equal strings give equal pointers. */
const char *intern_string(struct interner *interner, const char *string);
void interner_release(struct interner *interner);

#define AUTO_INTERNER AUTO(interner_release) struct interner
