/* Names with their namespaces and classes, for entries that have no mangled name: gcc gives none to private ones. */
#include "symbol/entries.h"

#include "base/sort.h"
#include "base/text.h"
#include "symbol/demangle.h"

enum { MOST_SCOPES = 32 };

/* DWARF has no way up, and libdw would search the unit from its start for each entry. */
static const u64_vec *children_of(struct lines *lines, Dwarf_Die *parent)
{
	u64_vec *children = &table_get(&lines->scopes, parent->addr)->children;

	if (!children->count)
		each_child (child, parent)
			vec_push(children, (uintptr_t)child.addr);
	return children;
}

/* False at the top of a unit. */
static bool find_scope_around(struct lines *lines, Dwarf_Die *entry, Dwarf_Die *scope)
{
	Dwarf_Die inner;
	bool found = false;

	if (!dwarf_diecu(entry, &inner, NULL, NULL))
		return false;
	for (int depth = 0; depth < MAX_NESTING && inner.addr != entry->addr; depth++) {
		const u64_vec *children = children_of(lines, &inner);
		size_t count = vec_count_up_to(children, (uintptr_t)entry->addr);

		if (depth && dwarf_tag(&inner) != DW_TAG_lexical_block) {
			*scope = inner;
			found = true;
		}
		if (!count || !dwarf_die_addr_die(dwarf_cu_getdwarf(entry->cu),
						  (void *)(uintptr_t)children->at[count - 1], &inner))
			return false;
	}
	return found;
}

/* `member` is the name of what it holds. */
static void add_own_name(struct buffer *name, const struct lines *lines, Dwarf_Die *entry, const char *member)
{
	const char *given = entry_string(lines, entry, DW_AT_name);

	if (given && *given)
		buffer_add_string(name, given);
	else if (dwarf_tag(entry) == DW_TAG_namespace)
		buffer_add_string(name, "(anonymous namespace)");
	else
		buffer_add_format(name, "{%s at %" PRIu64 ":%" PRIu64 "}",
				  starts_with(member, "operator()") ? "lambda" : "unnamed type",
				  entry_number(lines, entry, DW_AT_decl_line, 0),
				  entry_number(lines, entry, DW_AT_decl_column, 0));
}

static void add_name(struct buffer *name, struct lines *lines, const Dwarf_Die *entry, const char *member, int depth)
{
	const char *mangled = depth ? entry_mangled_name(lines, entry) : NULL;
	Dwarf_Die origin = entry_origin(lines, *entry), scope;

	if (mangled) {
		demangle(name, mangled, NAME_SHORT);
		return;
	}
	if (depth < MOST_SCOPES && find_scope_around(lines, &origin, &scope)) {
		add_name(name, lines, &scope, entry_string(lines, entry, DW_AT_name) ?: "", depth + 1);
		buffer_add_string(name, "::");
	}
	add_own_name(name, lines, &origin, member);
}

const char *entry_qualified_name(struct lines *lines, const Dwarf_Die *entry)
{
	const void *origin = entry_origin(lines, *entry).addr;
	AUTO_BUFFER name = {0};

	if (!table_get(&lines->scopes, origin)->name) {
		add_name(&name, lines, entry, "", 0);
		table_get(&lines->scopes, origin)->name = arena_copy(&lines->arena, name.at, name.size);
	}
	return table_get(&lines->scopes, origin)->name;
}
