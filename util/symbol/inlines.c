#include "symbol/units.h"

#include "base/guarded.h"
#include "base/workers.h"
#include "symbol/details.h"
#include "symbol/entries.h"

/* About what the kernel maps for one function's entries, and for a look through a unit. */
#define FUNCTION_BYTES (16 * KIB)
#define UNIT_BYTES (512 * KIB)

struct call_entry {
	struct inlined_call call; /* first, so that one leads to the other */
	struct function function;
	bool has_site;
};

struct inner_calls {
	struct call_entry *calls;
	range_vec ranges; /* in the arena; items are indexes of `calls` */
};

/* gcc defines functions outside their namespaces, and says where those end. Few are in functions or classes. */
static bool enters(struct unit *unit, Dwarf_Die *entry, int tag)
{
	if (tag != DW_TAG_namespace && tag != DW_TAG_module)
		return unit->functions_read == FUNCTIONS_ALL;

	bool skips = unit->functions_read == FUNCTIONS_AT_TOP && dwarf_hasattr(entry, DW_AT_sibling);

	unit->skipped_namespaces |= skips;
	return !skips;
}

static void read_functions(struct lines *lines, struct unit *unit, Dwarf_Die *parent, struct entry_walk *walk)
{
	each_child_in_walk (entry, parent, walk) {
		int tag = dwarf_tag(&entry);

		if (tag == DW_TAG_subprogram &&
		    (dwarf_hasattr(&entry, DW_AT_low_pc) || dwarf_hasattr(&entry, DW_AT_ranges))) {
			lines_add_ranges(lines, &entry, (u32)lines->functions.count, &unit->functions);
			vec_push(&lines->functions, {entry});
		}
		if (enters(unit, &entry, tag))
			read_functions(lines, unit, &entry, walk);
	}
}

bool lines_unit_entries(const struct lines *lines, struct unit *unit, Dwarf_Die *root)
{
	const char *name = entry_string(lines, &unit->root, DW_AT_dwo_name) ?:
				   entry_string(lines, &unit->root, DW_AT_GNU_dwo_name);
	const char *folder = entry_string(lines, &unit->root, DW_AT_comp_dir);

	*root = unit->root;
	if (!name)
		return true;

	AUTO_FREE char *path = name[0] == '/' || !folder ? string_copy(name) : string_format("%s/%s", folder, name);
	AUTO_CLOSE int fd = open_stored(path); /* libdw would open a FIFO too */

	if (fd >= 0 && dwarf_cu_info(unit->root.cu, NULL, NULL, NULL, root, NULL, NULL, NULL) == 0 && root->addr)
		return true;

	HOLD(&lines->dso->lines->lock);
	dso_set_problem(
		lines->dso,
		"%s is missing or from another build, so its inlined functions are not shown; restore that file", path);
	return false;
}

struct function *lines_function_at(struct lines *lines, struct unit *unit, u64 address)
{
	const struct range *range = ranges_find(&unit->functions, address);
	Dwarf_Die root;

	while (!range && unit->functions_read != FUNCTIONS_ALL) {
		if (++unit->functions_read == FUNCTIONS_OUTERMOST && !unit->skipped_namespaces)
			continue;
		lines_note_reading(lines, UNIT_BYTES);
		unit->functions.count = 0;
		if (lines_unit_entries(lines, unit, &root))
			read_functions(lines, unit, &root, &(struct entry_walk){0});
		ranges_finish(&unit->functions);
		range = ranges_find(&unit->functions, address);
	}
	return range ? &lines->functions.at[range->item] : NULL;
}

/* NULL if the function has no name. */
static struct symbol *inlined_symbol(struct lines *lines, struct unit *unit, const Dwarf_Die *entry)
{
	const char *mangled = entry_mangled_name(lines, entry),
		   *name = mangled ?: entry_string(lines, entry, DW_AT_name);

	if (!name || !*name)
		return NULL;
	name = mangled || unit_is_c(unit) ? name : entry_qualified_name(lines, entry);

	HOLD(&lines->dso->lines->lock);
	return dso_inlined_symbol(lines->dso, name);
}

typedef VEC(struct call_entry) call_vec;

static void read_calls(struct lines *lines, Dwarf_Die *parent, call_vec *calls, range_vec *ranges,
		       struct entry_walk *walk)
{
	each_child_in_walk (entry, parent, walk) {
		int tag = dwarf_tag(&entry);

		if (tag == DW_TAG_inlined_subroutine) {
			lines_add_ranges(lines, &entry, (u32)calls->count, ranges);
			vec_push(calls, {.function.entry = entry});
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
			read_calls(lines, &entry, calls, ranges, walk);
		}
	}
}

static void read_inner_calls(struct lines *lines, struct function *function, const struct inlined_call *outer)
{
	static struct inner_calls none;
	AUTO_VEC call_vec calls = {0};
	AUTO_VEC range_vec ranges = {0};

	read_calls(lines, &function->entry, &calls, &ranges, &(struct entry_walk){0});
	lines_note_reading(lines, outer ? 0 : FUNCTION_BYTES);
	function->inner = &none;
	if (!ranges.count)
		return;
	ranges_finish(&ranges);
	vec_each (call, &calls)
		call->call.outer = outer;
	function->inner = ARENA_NEW(&lines->arena, struct inner_calls);
	*function->inner = (struct inner_calls){
		arena_copy(&lines->arena, calls.at, calls.count * sizeof(*calls.at)),
		{arena_copy(&lines->arena, ranges.at, ranges.count * sizeof(*ranges.at)), ranges.count}};
}

static void read_call_site(struct lines *lines, struct unit *unit, struct call_entry *call)
{
	Dwarf_Die *entry = &call->function.entry;
	Dwarf_Attribute attribute;

	call->has_site = true;
	call->call.call_site.file = lines_file(
		lines, &unit->root, attribute_number(dwarf_attr(entry, DW_AT_call_file, &attribute), UINT64_MAX));
	call->call.call_site.line = (u32)attribute_number(dwarf_attr(entry, DW_AT_call_line, &attribute), 0);
}

static struct call_entry *innermost_call(struct lines *lines, struct unit *unit, struct function *function, u64 address,
					 bool reads)
{
	struct call_entry *call = NULL;

	for (int depth = 0; depth < MAX_NESTING && (function->inner || reads); depth++, function = &call->function) {
		if (!function->inner)
			read_inner_calls(lines, function, call ? &call->call : NULL);

		const struct range *range = ranges_find(&function->inner->ranges, address);

		if (!range)
			break;
		call = &function->inner->calls[range->item];
		if (lines->wants_call_sites && !call->has_site)
			read_call_site(lines, unit, call);
	}
	return call;
}

/* A call whose function has no name is left out: its code counts as its caller's. */
static const struct inlined_call *named_call(struct lines *lines, struct unit *unit, struct inlined_call *call)
{
	if (call && !call->function) {
		call->outer = named_call(lines, unit, (struct inlined_call *)call->outer);
		call->function = inlined_symbol(lines, unit, &((struct call_entry *)call)->function.entry);
	}
	return call && !call->function ? call->outer : call;
}

const struct inlined_call *dso_inlined_at(struct dso *dso, u64 address)
{
	const struct kept_row *kept = details_row_at(dso, address);

	if (kept)
		return kept->inlined;

	struct unit *unit = dso_unit_at(dso, &address);
	struct function *function = unit ? lines_function_at(unit->lines, unit, address) : NULL;
	struct call_entry *innermost = function ? innermost_call(unit->lines, unit, function, address, true) : NULL;

	return innermost ? named_call(unit->lines, unit, &innermost->call) : NULL;
}

void inlines_read_call_sites(struct lines *lines, struct unit *unit, u64 address)
{
	const struct range *range = ranges_find(&unit->functions, address);

	lines->wants_call_sites = true;
	if (range)
		innermost_call(lines, unit, &lines->functions.at[range->item], address, false);
}

struct declaration lines_declaration(struct lines *lines, const struct unit *unit, const Dwarf_Die *entry)
{
	struct declaration declaration = {entry_string(lines, entry, DW_AT_name)};
	Dwarf_Die root = unit->root;
	Dwarf_Attribute attribute;

	declaration.place.line = (u32)entry_number(lines, entry, DW_AT_decl_line, 0);
	if (!entry_attribute(lines, *entry, DW_AT_decl_file, &attribute))
		return declaration;

	Dwarf *holder = dwarf_cu_getdwarf(attribute.cu);

	/* After LTO or dwz the number is in another unit's table; a .dwo file uses its skeleton's. */
	if (holder == lines->info.main.dwarf || holder == lines->info.common.dwarf)
		dwarf_cu_die(attribute.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL);
	declaration.place.file = lines_file(lines, &root, attribute_number(&attribute, UINT64_MAX));
	return declaration;
}

struct declaration dso_declaration_at(struct dso *dso, u64 address, const struct inlined_call *call)
{
	const struct kept_row *kept = details_row_at(dso, address);

	if (kept)
		return call ? details_declaration_of(call) : kept->function->declaration;
	if (dso->jit)
		return (struct declaration){NULL, generated_line_at(dso, address, true)};

	struct unit *unit = dso_unit_at(dso, &address);
	const struct function *function = unit ? lines_function_at(unit->lines, unit, address) : NULL;

	if (!function)
		return (struct declaration){0};
	return lines_declaration(unit->lines, unit,
				 call ? &((const struct call_entry *)call)->function.entry : &function->entry);
}
