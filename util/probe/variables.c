#include "probe/variables.h"

#include "base/text.h"
#include "probe/unit-search.h"

static const struct variable *variable_named(const variable_vec *variables, const char *name)
{
	vec_each (variable, variables)
		if (string_equal(variable->name, name))
			return variable;
	return NULL;
}

static void add_locals_of(const struct lines *lines, struct scope *scope, Dwarf_Die parent, variable_vec *variables)
{
	each_child (entry, &parent) {
		int tag = dwarf_tag(&entry);
		const char *name = tag == DW_TAG_variable || tag == DW_TAG_formal_parameter ?
					   entry_string(lines, &entry, DW_AT_name) :
					   NULL;

		if (name && !dwarf_hasattr(&entry, DW_AT_declaration) && !variable_named(variables, name))
			vec_push(variables, {name, entry, scope, tag == DW_TAG_formal_parameter});
	}
}

void variables_local(struct subject *subject, const struct site *site, variable_vec *variables)
{
	const struct lines *lines = subject->dso->lines;

	for (struct scope *scope = site->scope; scope; scope = scope == scope_function(scope) ? NULL : scope->outer) {
		Dwarf_Attribute attribute;
		Dwarf_Die origin;

		add_locals_of(lines, scope, scope->entry, variables);
		/* A copy leaves out static variables, and some that are optimised out, which still hide global ones. */
		if (entry_follow(lines, dwarf_attr(&scope->entry, DW_AT_abstract_origin, &attribute), &origin))
			add_locals_of(lines, scope, origin, variables);
	}
}

struct global_search {
	struct subject *subject;
	const char *last_word; /* of the name, or NULL for all */
	variable_vec *variables;
};

static void add_globals_below(const struct global_search *search, struct unit *unit, Dwarf_Die *parent,
			      struct entry_walk *walk)
{
	const struct lines *lines = search->subject->dso->lines;

	each_child_in_walk (entry, parent, walk) {
		int tag = dwarf_tag(&entry);
		const char *name = tag == DW_TAG_variable ? entry_string(lines, &entry, DW_AT_name) : NULL;

		if (tag == DW_TAG_namespace)
			add_globals_below(search, unit, &entry, walk);
		if (!name || (search->last_word && !string_equal(name, search->last_word)))
			continue;
		name = unit_is_c(unit) ? name : entry_qualified_name(search->subject->dso->lines, &entry);
		vec_push(search->variables, {after_prefix(name, "(anonymous namespace)::") ?: name, entry});
	}
}

static void add_globals(const struct global_search *search, struct unit *unit)
{
	struct lines *lines = search->subject->dso->lines;
	Dwarf_Die root;

	if (lines_read_unit(lines, unit) && lines_unit_entries(lines, unit, &root))
		add_globals_below(search, unit, &root, &(struct entry_walk){0});
}

void variables_global(struct subject *subject, const struct site *site, variable_vec *variables)
{
	if (site->scope)
		add_globals(&(struct global_search){subject, NULL, variables}, site->scope->unit);
}

/* How many of them have the name and a place. `variable` gets the last of those, or else a declaration. */
static size_t choose_global(const variable_vec *variables, const char *name, struct variable *variable)
{
	size_t count = 0;

	vec_each (each, variables) {
		bool defined =
			dwarf_hasattr(&each->entry, DW_AT_location) || dwarf_hasattr(&each->entry, DW_AT_const_value);

		if (string_equal(each->name, name) && (defined || !count)) {
			*variable = *each;
			count += defined;
		}
	}
	return count;
}

bool variable_find(struct subject *subject, const struct site *site, const char *name, struct variable *variable)
{
	struct lines *lines = subject->dso->lines;
	AUTO_VEC variable_vec variables = {0};
	const struct global_search search = {subject, strrchr(name, ':') ? strrchr(name, ':') + 1 : name, &variables};

	variables_local(subject, site, &variables);
	if (variable_named(&variables, name)) {
		*variable = *variable_named(&variables, name);
		return true;
	}
	*variable = (struct variable){0};
	variables.count = 0;
	if (site->scope)
		add_globals(&search, site->scope->unit);

	size_t count = choose_global(&variables, name, variable);

	if (count || variable->name)
		return count <= 1;

	AUTO_FREE bool *chosen = units_stand_alone(lines) ? units_mentioning(lines, search.last_word) : NULL;

	vec_each (unit, &lines->units)
		if (!chosen || chosen[table_id(&lines->units, unit)])
			add_globals(&search, unit);
	return choose_global(&variables, name, variable) <= 1 && variable->name;
}
