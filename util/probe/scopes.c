#include "probe/scopes.h"

#include "base/file.h"
#include "base/text.h"

struct scope *scope_new(struct subject *subject, struct unit *unit, const Dwarf_Die *entry, struct scope *outer)
{
	return arena_copy(&subject->arena, &(struct scope){*entry, outer, unit}, sizeof(struct scope));
}

struct scope *scope_of_function_at(struct subject *subject, u64 address)
{
	struct lines *lines = subject_lines(subject);
	struct unit *unit = lines ? lines_unit_at(lines, address) : NULL;
	const struct function *function = unit ? lines_function_at(lines, unit, address) : NULL;

	return function ? scope_new(subject, unit, &function->entry, NULL) : NULL;
}

struct scope *scope_function(struct scope *scope)
{
	while (scope && scope->outer && dwarf_tag(&scope->entry) != DW_TAG_inlined_subroutine)
		scope = scope->outer;
	return scope;
}

struct declaration scope_declaration(struct subject *subject, struct scope *scope)
{
	return scope ? lines_declaration(subject->dso->lines, scope->unit, &scope_function(scope)->entry) :
		       (struct declaration){0};
}

u64 entry_start(Dwarf_Die *entry)
{
	Dwarf_Addr base, start = 0, end, given;
	Dwarf_Attribute attribute;

	if (dwarf_formaddr(dwarf_attr(entry, DW_AT_entry_pc, &attribute), &given) == 0)
		return given;
	if (dwarf_ranges(entry, 0, &base, &start, &end) <= 0)
		return 0;
	return start + attribute_number(dwarf_attr(entry, DW_AT_entry_pc, &attribute), 0);
}

struct descent {
	struct subject *subject;
	u64 address;
	const struct source_place *place;
	struct scope *best;
	u32 best_line;
};

/* A line belongs to the function that starts last before it. */
static void consider(struct descent *descent, struct scope *scope)
{
	struct source_place declared =
		descent->place ? scope_declaration(descent->subject, scope).place : (struct source_place){0};

	if (!descent->place || (same_file(declared.file, descent->place->file) &&
				declared.line <= descent->place->line && declared.line >= descent->best_line)) {
		descent->best = scope;
		descent->best_line = declared.line;
	}
}

static void descend(struct descent *descent, struct scope *scope, struct entry_walk *walk)
{
	consider(descent, scope);
	each_child_in_walk (entry, &scope->entry, walk) {
		int tag = dwarf_tag(&entry);
		bool inlined = tag == DW_TAG_inlined_subroutine;

		if ((inlined || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
		    (dwarf_haspc(&entry, descent->address) == 1 ||
		     (inlined && descent->place && entry_start(&entry) == descent->address)))
			descend(descent, scope_new(descent->subject, scope->unit, &entry, scope), walk);
	}
}

struct scope *scope_at(struct subject *subject, u64 address, const struct source_place *place)
{
	struct descent descent = {subject, address, place};
	struct scope *function = scope_of_function_at(subject, address);

	if (function)
		descend(&descent, function, &(struct entry_walk){0});
	return descent.best;
}

const char *unit_producer(struct subject *subject, struct unit *unit)
{
	Dwarf_Die root;

	if (!lines_unit_entries(subject->dso->lines, unit, &root))
		return "";
	return entry_string(subject->dso->lines, &root, DW_AT_producer) ?: "";
}

bool same_file(const struct source_file *a, const struct source_file *b)
{
	return a && b && (a == b || string_equal(a->path, b->path));
}

bool path_is_called(const char *path, const char *name)
{
	return path_ends_with(path, after_prefix(name, "./") ?: name);
}
