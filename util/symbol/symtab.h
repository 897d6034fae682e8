/* Names by address. Add the symbols, call symtab_finish(), then look up. The names are borrowed. */
#pragma once

#include "base/vec.h"

/* Among names of one address, see symtab.c for which wins. */
enum binding { BINDING_LOCAL, BINDING_WEAK, BINDING_GLOBAL, BINDING_PREFERRED };

struct symtab_entry {
	u64 start;
	const char *name;
	u32 size;
	u32 sizeless : 1; /* `size` is only an upper bound */
	u32 binding : 2;
	u32 enclosing : 29; /* how many entries back the one is that this lies inside, or 0 */
};

struct symtab {
	VEC(struct symtab_entry) entries;
};

/* A symbol with no size passes how far it may run at most: it ends there or at the next symbol. */
static inline void symtab_add(struct symtab *symtab, const char *name, u64 start, u64 size, bool sizeless,
			      enum binding binding)
{
	vec_push(&symtab->entries, {start, name, (u32)MIN(size, UINT32_MAX), sizeless, binding & 3, 0});
}

void symtab_finish(struct symtab *symtab);
const struct symtab_entry *symtab_find(const struct symtab *symtab, u64 address);

static inline void symtab_release(struct symtab *symtab)
{
	vec_release(&symtab->entries);
}
