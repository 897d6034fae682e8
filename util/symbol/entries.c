#include "symbol/entries.h"

static bool advance(struct entry_walk *walk, const Dwarf_Die *entry)
{
	if ((uintptr_t)entry->addr <= (uintptr_t)walk->reached)
		return false;
	walk->reached = entry->addr;
	return true;
}

bool entry_walk_enter(struct entry_walk *walk, Dwarf_Die *parent, Dwarf_Die *child)
{
	bool entered = walk->depth < MAX_NESTING && dwarf_child(parent, child) == 0 && advance(walk, child);

	walk->depth += entered;
	return entered;
}

bool entry_walk_on(struct entry_walk *walk, Dwarf_Die *child)
{
	bool more = dwarf_siblingof(child, child) == 0 && advance(walk, child);

	walk->depth -= !more;
	return more;
}

bool entry_follow(const struct lines *lines, Dwarf_Attribute *reference, Dwarf_Die *entry)
{
	/* libdw 0.188 looks for DWARF 5's references to the common file in the wrong one. */
	if (reference && reference->form == DW_FORM_ref_sup4)
		return dwarf_offdie(lines->info.common.dwarf, *(const loose_u32 *)reference->valp, entry);
	return dwarf_formref_die(reference, entry);
}

static bool step_to_origin(const struct lines *lines, Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	if ((!dwarf_attr(entry, DW_AT_abstract_origin, &attribute) &&
	     !dwarf_attr(entry, DW_AT_specification, &attribute)) ||
	    !entry_follow(lines, &attribute, &origin))
		return false;
	*entry = origin;
	return true;
}

Dwarf_Die entry_origin(const struct lines *lines, Dwarf_Die entry)
{
	for (int hops = 0; hops < MAX_ORIGINS && step_to_origin(lines, &entry); hops++)
		;
	return entry;
}

Dwarf_Attribute *entry_attribute(const struct lines *lines, Dwarf_Die entry, unsigned name, Dwarf_Attribute *attribute)
{
	for (int hops = 0; hops < MAX_ORIGINS; hops++) {
		if (dwarf_attr(&entry, name, attribute))
			return attribute;
		if (!step_to_origin(lines, &entry))
			break;
	}
	return NULL;
}

const char *entry_string(const struct lines *lines, const Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(entry_attribute(lines, *entry, name, &attribute));
}

u64 entry_number(const struct lines *lines, const Dwarf_Die *entry, unsigned name, u64 otherwise)
{
	Dwarf_Attribute attribute;

	return attribute_number(entry_attribute(lines, *entry, name, &attribute), otherwise);
}

const char *entry_mangled_name(const struct lines *lines, const Dwarf_Die *entry)
{
	const char *name = entry_string(lines, entry, DW_AT_linkage_name);

	/* In C a linkage name is an assembler alias, such as __GI_strlen. */
	return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') ? name : NULL;
}

Dwarf_Word attribute_number(Dwarf_Attribute *attribute, Dwarf_Word otherwise)
{
	Dwarf_Word number;

	return dwarf_formudata(attribute, &number) ? otherwise : number;
}
