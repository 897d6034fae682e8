#include "symbol/symtab.h"

#include "base/sort.h"

/* "cfree@GLIBC_2.2.5" serves old programs only; "free@@GLIBC_2.2.5" is the current name. */
static bool is_retired(const char *name)
{
	const char *at = strchr(name, '@');

	return at && at[1] != '@';
}

/* Positive when `a` is the better name: the one that a programmer would have written. */
static int compare_aliases(const struct symtab_entry *a, const struct symtab_entry *b)
{
	int order = COMPARE(a->binding == BINDING_PREFERRED, b->binding == BINDING_PREFERRED);

	order = order ?: COMPARE(!a->sizeless, !b->sizeless);
	order = order ?: COMPARE(a->binding != BINDING_LOCAL, b->binding != BINDING_LOCAL);
	order = order ?: COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
	order = order ?: COMPARE(!is_retired(a->name), !is_retired(b->name));
	order = order ?: COMPARE(a->binding, b->binding);
	order = order ?: COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@"));
	return order ?: strcmp(b->name, a->name);
}

static bool covers(const struct symtab_entry *entry, u64 address)
{
	return address - entry->start < entry->size;
}

/* The innermost entry around `address`, among `last` and those that it lies inside. */
static const struct symtab_entry *covering(const struct symtab_entry *last, u64 address)
{
	while (!covers(last, address)) {
		if (!last->enclosing)
			return NULL;
		last -= last->enclosing;
	}
	return last;
}

void symtab_finish(struct symtab *symtab)
{
	struct symtab_entry *entries = symtab->entries.at;
	size_t count = symtab->entries.count, kept = 0;

	vec_sort_by_key(&symtab->entries);
	for (size_t i = 0; i < count;) {
		struct symtab_entry best = entries[i];

		for (i++; i < count && entries[i].start == best.start; i++)
			if (compare_aliases(&entries[i], &best) > 0)
				best = entries[i];

		const struct symtab_entry *outer = kept ? covering(&entries[kept - 1], best.start) : NULL;

		/* A label does not split the function that it is in. */
		if (outer && best.sizeless)
			continue;
		if (best.sizeless && i < count)
			best.size = (u32)MIN(best.size, entries[i].start - best.start);
		best.enclosing = outer ? (u32)(&entries[kept] - outer) & (BIT(29) - 1) : 0;
		entries[kept++] = best;
	}
	symtab->entries.count = kept;
}

const struct symtab_entry *symtab_find(const struct symtab *symtab, u64 address)
{
	size_t count = vec_count_up_to(&symtab->entries, address);

	return count ? covering(&symtab->entries.at[count - 1], address) : NULL;
}
