/* Finds every copy of a function by its name: those with a symbol, and those that were inlined. */
#include "probe/sites.h"

#include "base/error.h"
#include "base/text.h"
#include "probe/unit-search.h"

#include <ctype.h>
#include <fnmatch.h>

enum { MOST_SUGGESTIONS = 8 };

struct search {
	struct subject *subject;
	struct lines *lines;
	const char *wanted;
	const char *identifier; /* is in the mangled name of whatever matches, which spares demangling the rest */
	bool is_pattern;
	bool in_any_scope; /* "work" also means "ns::work" */
	TABLE(struct verdict {
		const void *key;	      /* an entry that copies have as their origin */
		const char *name, *signature; /* NULL if it does not match */
	}) verdicts;
	site_vec *sites;
};

static const char *spelled(struct arena *arena, const char *linkage_name, enum name_form form)
{
	AUTO_BUFFER name = {0};

	demangle(&name, linkage_name, form);
	return arena_strdup(arena, buffer_string(&name));
}

/* The last word outside all brackets, before the parameters. */
static const char *identifier_of(struct arena *arena, const char *name)
{
	const char *start = name, *end = name;
	int depth = 0;

	for (const char *at = name; *at && (depth || *at != '(' || at == name || at[-1] == ':'); at++) {
		depth += !!strchr("(<[{", *at) - !!strchr(")>]}", *at);
		if (depth || (!isalnum((u8)*at) && *at != '_'))
			continue;
		start = at == end ? start : at;
		end = at + 1;
	}
	return strstr(name, "operator") || strchr(name, '@') ? "" : arena_copy(arena, start, (size_t)(end - start));
}

static bool is_wanted(const struct search *search, const char *name)
{
	if (search->is_pattern)
		return fnmatch(search->wanted, name, 0) == 0;
	if (search->in_any_scope && ends_with(name, search->wanted) && !string_equal(name, search->wanted))
		return name[strlen(name) - strlen(search->wanted) - 1] == ':';
	return string_equal(name, search->wanted);
}

/* Without what the compiler adds to the name of a specialised copy. */
static const char *without_clone_suffix(struct arena *arena, const char *name)
{
	size_t length = length_without_copy_suffix(name, false);

	return name[length] ? arena_copy(arena, name, length) : name;
}

/* Fills in the names if the user may mean this one. */
static bool match_linkage_name(const struct search *search, const char *linkage_name, struct site *site)
{
	struct arena *arena = &search->subject->arena;
	bool plain =
		!strpbrk(linkage_name, ".@") && !starts_with(linkage_name, "_Z") && !starts_with(linkage_name, "_R");

	if (plain) {
		site->name = site->signature = linkage_name;
		return is_wanted(search, linkage_name) && !(search->is_pattern && starts_with(linkage_name, "__pfx_"));
	}

	/* These are entered from the function itself, so to count them would count a call twice. */
	bool is_piece = strstr(linkage_name, ".part.") || strstr(linkage_name, ".cold");
	const char *whole = is_piece ? linkage_name : without_clone_suffix(arena, linkage_name);

	site->name = spelled(arena, whole, NAME_SHORT);
	site->signature = spelled(arena, whole, NAME_FULL);
	site->signature = strstr(site->signature, site->name) ?: site->signature; /* past a template's return type */
	if (string_equal(linkage_name, search->wanted) ||
	    string_equal(spelled(arena, linkage_name, NAME_FULL), search->wanted))
		return true;
	return !is_piece &&
	       (is_wanted(search, site->name) || (!search->is_pattern && is_wanted(search, site->signature)));
}

static void add_symbols(struct search *search)
{
	vec_each (symbol, &search->subject->names.entries) {
		struct site site = {symbol->start, .symbol = symbol, .is_entry = true};

		if (!strstr(symbol->name, search->identifier) || !match_linkage_name(search, symbol->name, &site))
			continue;
		site.scope = scope_of_function_at(search->subject, site.address);
		if (site.scope) {
			const void *origin = entry_origin(search->lines, site.scope->entry).addr;

			*table_get(&search->verdicts, origin) = (struct verdict){origin, site.name, site.signature};
		}
		vec_push(search->sites, site);
	}
}

static struct verdict verdict_on(struct search *search, struct unit *unit, const Dwarf_Die *entry)
{
	const void *origin = entry_origin(search->lines, *entry).addr;
	const struct verdict *known = table_find(&search->verdicts, origin);

	if (known)
		return *known;

	const char *mangled = entry_mangled_name(search->lines, entry);
	const char *name = mangled ?: entry_string(search->lines, entry, DW_AT_name);
	struct site site = {0};
	bool matches = name && strstr(name, search->identifier);

	if (matches && (mangled || unit_is_c(unit))) {
		matches = match_linkage_name(search, name, &site);
	} else if (matches) {
		/* gcc gives no mangled name for what is private to a file. */
		site.name = entry_qualified_name(search->lines, entry);
		matches = is_wanted(search, site.name);
	}
	return *table_get(&search->verdicts, origin) =
		       (struct verdict){origin, matches ? site.name : NULL, site.signature};
}

/* gcc splits a function in two, and may inline the second piece back: a call of itself from its own heading. */
static bool is_own_piece(const struct search *search, struct scope *copy)
{
	const struct lines *lines = search->lines;
	const Dwarf_Die *entry = &copy->entry;
	u64 line = entry_number(lines, entry, DW_AT_call_line, 0);

	return entry_origin(lines, *entry).addr == entry_origin(lines, scope_function(copy->outer)->entry).addr &&
	       (!line ||
		(line == entry_number(lines, entry, DW_AT_decl_line, 0) &&
		 entry_number(lines, entry, DW_AT_call_column, 0) == entry_number(lines, entry, DW_AT_decl_column, 0)));
}

static struct scope *scope_kept(struct subject *subject, const struct scope *scope)
{
	return scope ? scope_new(subject, scope->unit, &scope->entry, scope_kept(subject, scope->outer)) : NULL;
}

static void add_copy(struct search *search, struct scope *copy)
{
	struct verdict verdict = verdict_on(search, copy->unit, &copy->entry);
	u64 address = verdict.name ? entry_start(&copy->entry) : 0;

	/* What the linker discarded, or merged with another unit's, is still described. */
	if (address && lines_unit_at(search->lines, address) == copy->unit && !is_own_piece(search, copy))
		vec_push(search->sites, {address, verdict.name, verdict.signature,
					 .scope = scope_kept(search->subject, copy), .is_entry = true});
}

static void add_copies_below(struct search *search, struct unit *unit, Dwarf_Die *parent, struct scope *outer,
			     struct entry_walk *walk)
{
	each_child_in_walk (entry, parent, walk) {
		int tag = dwarf_tag(&entry);
		struct scope scope = {entry, tag == DW_TAG_subprogram ? NULL : outer, unit};

		if (tag == DW_TAG_inlined_subroutine && outer)
			add_copy(search, &scope);
		if (tag != DW_TAG_enumeration_type && (tag != DW_TAG_structure_type || !unit_is_c(unit)))
			add_copies_below(search, unit, &entry, outer || tag == DW_TAG_subprogram ? &scope : NULL, walk);
	}
}

static bool defines_it(struct search *search, struct unit *unit, Dwarf_Die *root)
{
	each_child (entry, root)
		if (dwarf_tag(&entry) == DW_TAG_subprogram && !dwarf_hasattr(&entry, DW_AT_declaration) &&
		    verdict_on(search, unit, &entry).name)
			return true;
	return false;
}

/* One flag for each unit, or NULL if any may have a copy. */
static bool *units_to_read(struct search *search)
{
	struct lines *lines = search->lines;
	/* In the kernel only a static function is defined in a header, where other units could inline it. */
	bool exported = search->subject->dso->kind == DSO_KERNEL && search->sites->count;

	if (search->is_pattern)
		return NULL;
	vec_each (site, search->sites)
		exported &= site->symbol->binding != BINDING_LOCAL;

	bool *chosen =
		exported ?
			memory_zeroed(lines->units.count + 1, sizeof(bool)) :
			units_mentioning(lines, string_equal(search->wanted, search->identifier) ? search->wanted : "");

	vec_each (site, search->sites)
		if (site->scope)
			chosen[table_id(&lines->units, site->scope->unit)] = true;
	return chosen;
}

static void add_inlined_copies(struct search *search)
{
	bool alone = units_stand_alone(search->lines), is_program = search->subject->dso->kind == DSO_FILE;
	AUTO_FREE bool *chosen = alone ? units_to_read(search) : NULL;
	Dwarf_Die root;

	vec_each (unit, &search->lines->units) {
		bool left_out = chosen && !chosen[table_id(&search->lines->units, unit)];

		/* Outside C, an entry's name may have more than the identifier. */
		if ((left_out && !is_program) || !lines_read_unit(search->lines, unit) ||
		    (left_out && unit_is_c(unit)) || !lines_unit_entries(search->lines, unit, &root))
			continue;
		if (!alone || !unit_is_c(unit) || defines_it(search, unit, &root))
			add_copies_below(search, unit, &root, NULL, &(struct entry_walk){0});
	}
}

static bool is_in_file(struct subject *subject, const struct site *site, const char *name)
{
	const struct source_file *file = scope_declaration(subject, site->scope).place.file;

	return file && path_is_called(file->path, name);
}

static int check_one_function(const struct search *search)
{
	AUTO_INTERNER signatures = {0};
	AUTO_BUFFER list = {0};

	vec_each (site, search->sites) {
		const char *signature = site->signature ?: site->name;

		if (intern_is_new(&signatures, signature, strlen(signature)))
			buffer_add_format(&list, "\n  %s", signature);
	}
	if (search->is_pattern || signatures.items.count == 1)
		return 0;
	return error("%s has several functions called '%s'; name one of these:%s", search->subject->name,
		     search->wanted, buffer_string(&list));
}

int sites_of_function(struct subject *subject, const struct probe_point *point, bool no_inlines, site_vec *sites)
{
	struct search search = {subject, subject_lines(subject), point->function, .sites = sites};
	size_t kept = 0;

	if (point->file && !search.lines)
		return error("cannot tell which functions are in %s: %s", point->file, subject_lacks_lines(subject));
	search.is_pattern = name_is_pattern(search.wanted);
	search.identifier = search.is_pattern ?
				    "" :
				    identifier_of(&subject->arena, spelled(&subject->arena, search.wanted, NAME_SHORT));
	for (int pass = 0; !sites->count && pass < (subject->dso->kind == DSO_FILE && !search.is_pattern ? 2 : 1);
	     pass++) {
		search.in_any_scope = pass;
		add_symbols(&search);
		if (search.lines && !no_inlines)
			add_inlined_copies(&search);
		table_release(&search.verdicts);
	}

	size_t found = sites->count;

	vec_sort_by_key(sites);
	vec_each (site, sites)
		if (subject_keeps_code(subject, site->address) &&
		    (!point->file || is_in_file(subject, site, point->file)) &&
		    !(kept && sites->at[kept - 1].address == site->address &&
		      (site->symbol || string_equal(sites->at[kept - 1].name, site->name))))
			sites->at[kept++] = *site;
	sites->count = kept;
	if (found && !kept && !point->file)
		return error("%s is init code, which the kernel has freed, so it cannot be probed", search.wanted);
	return kept ? check_one_function(&search) : SITES_NONE;
}

int sites_report_none(struct subject *subject, const struct probe_point *point)
{
	AUTO_BUFFER similar = {0};
	const char *identifier = identifier_of(&subject->arena, point->function);
	size_t count = 0;

	vec_each (symbol, &subject->functions.entries)
		if (*identifier && count < MOST_SUGGESTIONS &&
		    (strstr(symbol->name, identifier) || (strlen(symbol->name) - strlen(identifier) + 1 <= 2 &&
							  edit_distance(symbol->name, identifier) <= 1)))
			buffer_add_format(&similar, "%s\n  %s", count++ ? "" : "\nThese have a similar name:",
					  spelled(&subject->arena, symbol->name, NAME_FULL));

	const char *cure = subject->dso->kind == DSO_KERNEL ?
				   "if it is a program's, name that first, as in '-x ./app FUNCTION'. 'perf probe -F' "
				   "lists the kernel's" :
				   arena_format(&subject->arena, "'perf probe -F -%c %s' lists those that it has",
						subject->dso->kind == DSO_FILE ? 'x' : 'm', subject->name);

	return error("%s has no function '%s'%s%s; %s%s%s%s", subject->name, point->function, point->file ? " in " : "",
		     point->file ?: "", cure, subject_lines(subject) ? "" : ".\nIt may be inlined or stripped, but ",
		     subject_lines(subject) ? "" : subject_lacks_lines(subject), buffer_string(&similar));
}
