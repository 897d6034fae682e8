#include "symbol/units.h"

#include "base/file.h"
#include "symbol/details.h"
#include "symbol/entries.h"

/* Functions inside functions and classes are few, so those are entered only when `deep`. */
static void read_functions(struct lines *lines, struct unit *unit, Dwarf_Die *parent, bool deep, int nesting)
{
	each_child (entry, parent) {
		int tag = dwarf_tag(&entry);

		if (tag == DW_TAG_subprogram &&
		    (dwarf_hasattr(&entry, DW_AT_low_pc) || dwarf_hasattr(&entry, DW_AT_ranges))) {
			lines_add_ranges(lines, &entry, (u32)lines->functions.count, &unit->functions);
			vec_push(&lines->functions, {entry});
		}
		if ((deep || tag == DW_TAG_namespace || tag == DW_TAG_module) && nesting < MAX_NESTING)
			read_functions(lines, unit, &entry, deep, nesting + 1);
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
	AUTO_CLOSE int fd = open_regular(path); /* libdw would open a FIFO too */

	if (fd >= 0 && dwarf_cu_info(unit->root.cu, NULL, NULL, NULL, root, NULL, NULL, NULL) == 0 && root->addr)
		return true;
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
		bool deep = unit->functions_read++ == FUNCTIONS_OUTERMOST;

		unit->functions.count = 0;
		if (lines_unit_entries(lines, unit, &root))
			read_functions(lines, unit, &root, deep, 0);
		ranges_finish(&unit->functions);
		range = ranges_find(&unit->functions, address);
	}
	return range ? &lines->functions.at[range->item] : NULL;
}

/* NULL if the function has no name. */
static struct symbol *inlined_symbol(struct lines *lines, const Dwarf_Die *entry)
{
	const char *name = entry_mangled_name(lines, entry) ?: entry_string(lines, entry, DW_AT_name);

	return name && *name ? dso_inlined_symbol(lines->dso, name) : NULL;
}

static void read_calls(struct lines *lines, struct function *function, Dwarf_Die *parent,
		       const struct call_entry *outer, u32 nesting)
{
	each_child (entry, parent) {
		int tag = dwarf_tag(&entry);
		const struct call_entry *inner = outer;

		if (tag == DW_TAG_inlined_subroutine) {
			struct call_entry *call = ARENA_NEW(&lines->arena, struct call_entry);

			*call = (struct call_entry){{.outer = outer ? &outer->call : NULL}, entry, nesting};
			lines_add_ranges(lines, &entry, (u32)function->calls.count, &function->call_ranges);
			vec_push(&function->calls, call);
			inner = call;
		}
		if ((inner != outer || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
		     tag == DW_TAG_catch_block) &&
		    nesting < MAX_NESTING)
			read_calls(lines, function, &entry, inner, nesting + 1);
	}
}

/* A call whose function has no name is left out: its code counts as its caller's. */
static const struct inlined_call *named_call(struct lines *lines, struct inlined_call *call)
{
	if (call && !call->function) {
		call->outer = named_call(lines, (struct inlined_call *)call->outer);
		call->function = inlined_symbol(lines, &((struct call_entry *)call)->entry);
	}
	return call && !call->function ? call->outer : call;
}

const struct inlined_call *dso_inlined_at(struct dso *dso, u64 address)
{
	const struct kept_row *kept = details_row_at(dso, address);

	if (kept)
		return kept->inlined;

	struct lines *lines = lines_of(dso, &address);
	struct unit *unit = lines ? lines_unit_at(lines, address) : NULL;
	struct function *function = unit ? lines_function_at(lines, unit, address) : NULL;
	struct call_entry *innermost = NULL;

	if (!function)
		return NULL;
	if (!function->calls_read) {
		function->calls_read = true;
		read_calls(lines, function, &function->entry, NULL, 0);
		ranges_finish(&function->call_ranges);
	}
	for (const struct range *range = ranges_find(&function->call_ranges, address); range;
	     range = ranges_find_next(range, address))
		if (!innermost || function->calls.at[range->item]->depth >= innermost->depth)
			innermost = function->calls.at[range->item];
	return named_call(lines, innermost ? &innermost->call : NULL);
}

void inlines_read_call_sites(struct lines *lines, struct unit *unit, u64 address)
{
	const struct range *range = ranges_find(&unit->functions, address);
	struct function *function = range ? &lines->functions.at[range->item] : NULL;
	Dwarf_Attribute attribute;

	if (!function || !function->calls_read || function->call_sites_read)
		return;
	function->call_sites_read = true;
	vec_each (call, &function->calls) {
		(*call)->call.call_site.file = lines_file(
			lines, &unit->root,
			attribute_number(dwarf_attr(&(*call)->entry, DW_AT_call_file, &attribute), UINT64_MAX));
		(*call)->call.call_site.line =
			(u32)attribute_number(dwarf_attr(&(*call)->entry, DW_AT_call_line, &attribute), 0);
	}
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

	struct lines *lines = lines_of(dso, &address);
	struct unit *unit = lines ? lines_unit_at(lines, address) : NULL;
	const struct function *function = unit ? lines_function_at(lines, unit, address) : NULL;

	if (!function)
		return (struct declaration){0};
	return lines_declaration(lines, unit, call ? &((const struct call_entry *)call)->entry : &function->entry);
}
