#include "probe/types.h"

enum { MAX_TYPE_DEPTH = 32, MOST_MEMBERS = 1 << 20 };

static Dwarf_Die referred_type(const struct lines *lines, const Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type, whole;

	if (!entry->addr || !entry_follow(lines, entry_attribute(lines, *entry, DW_AT_type, &attribute), &type))
		return (Dwarf_Die){0};
	return entry_follow(lines, dwarf_attr(&type, DW_AT_signature, &attribute), &whole) ? whole : type;
}

int type_tag(Dwarf_Die type)
{
	return type.addr ? dwarf_tag(&type) : 0;
}

static bool is_qualifier(int tag)
{
	return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
	       tag == DW_TAG_atomic_type;
}

Dwarf_Die type_of(const struct lines *lines, const Dwarf_Die *entry)
{
	Dwarf_Die type = referred_type(lines, entry);

	for (int i = 0; i < MAX_TYPE_DEPTH && (is_qualifier(type_tag(type)) || type_tag(type) == DW_TAG_typedef); i++)
		type = referred_type(lines, &type);
	return type;
}

enum type_class type_class_of(const struct lines *lines, Dwarf_Die type)
{
	if (type_tag(type) == DW_TAG_enumeration_type && !dwarf_hasattr(&type, DW_AT_type))
		return TYPE_SIGNED;
	if (type_tag(type) == DW_TAG_enumeration_type)
		type = type_of(lines, &type);
	switch (type_tag(type)) {
	case DW_TAG_base_type:
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return TYPE_POINTER;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return TYPE_STRUCTURE;
	case DW_TAG_array_type:
		return TYPE_ARRAY;
	default:
		return TYPE_OTHER;
	}
	switch (entry_number(lines, &type, DW_AT_encoding, 0)) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return TYPE_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_boolean:
	case DW_ATE_UTF:
		return TYPE_UNSIGNED;
	case DW_ATE_float:
		return TYPE_FLOAT;
	default:
		return TYPE_OTHER;
	}
}

u64 type_size(const struct subject *subject, Dwarf_Die type)
{
	Dwarf_Word size;

	if (type_class_of(subject->dso->lines, type) == TYPE_POINTER)
		return subject->registers->word_size;
	return type.addr && dwarf_aggregate_size(&type, &size) == 0 && size <= UINT32_MAX ? size : 0;
}

/* False for a static member or a virtual base, which have no fixed place. */
static bool read_member(const struct subject *subject, Dwarf_Die *entry, struct member *member)
{
	const struct lines *lines = subject->dso->lines;
	Dwarf_Attribute attribute;
	Dwarf_Word offset = 0;
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_hasattr(entry, DW_AT_declaration))
		return false;
	if (dwarf_attr(entry, DW_AT_data_member_location, &attribute) && dwarf_formudata(&attribute, &offset)) {
		if (dwarf_getlocation(&attribute, &operations, &count) || count != 1 ||
		    operations->atom != DW_OP_plus_uconst)
			return false;
		offset = operations->number;
	}
	*member = (struct member){type_of(lines, entry),
				  8 * offset + entry_number(lines, entry, DW_AT_data_bit_offset, 0),
				  entry_number(lines, entry, DW_AT_bit_size, 0)};
	/* The older form counts from the most significant bit. */
	if (dwarf_hasattr(entry, DW_AT_bit_offset))
		member->bit_offset +=
			8 * entry_number(lines, entry, DW_AT_byte_size, type_size(subject, member->type)) -
			entry_number(lines, entry, DW_AT_bit_offset, 0) - member->bit_size;
	return true;
}

struct member_search {
	const struct subject *subject;
	const char *name;
	size_t entries_left;
};

static bool find_member(struct member_search *search, Dwarf_Die type, struct member *member, int depth)
{
	struct member inner;

	if (type_class_of(search->subject->dso->lines, type) != TYPE_STRUCTURE || depth > MAX_TYPE_DEPTH)
		return false;
	each_child (entry, &type)
		if (dwarf_tag(&entry) == DW_TAG_member && strcmp(dwarf_diename(&entry) ?: "", search->name) == 0)
			return read_member(search->subject, &entry, member);
	each_child (entry, &type) {
		if (!search->entries_left)
			break;
		search->entries_left--;
		if ((dwarf_tag(&entry) == DW_TAG_inheritance ||
		     (dwarf_tag(&entry) == DW_TAG_member && !dwarf_diename(&entry))) &&
		    read_member(search->subject, &entry, &inner) &&
		    find_member(search, inner.type, member, depth + 1)) {
			member->bit_offset += inner.bit_offset;
			return true;
		}
	}
	return false;
}

bool type_find_member(const struct subject *subject, Dwarf_Die type, const char *name, struct member *member)
{
	return find_member(&(struct member_search){subject, name, MOST_MEMBERS}, type, member, 0);
}

u64 type_stride(const struct subject *subject, Dwarf_Die array, int dimension, bool *is_last)
{
	const struct lines *lines = subject->dso->lines;
	u64 stride = type_size(subject, type_of(lines, &array));

	*is_last = true;
	each_child (range, &array) {
		if (dwarf_tag(&range) != DW_TAG_subrange_type || dimension-- >= 0)
			continue;
		*is_last = false;
		stride *= entry_number(lines, &range, DW_AT_count,
				       entry_number(lines, &range, DW_AT_upper_bound, UINT64_MAX) + 1);
	}
	return stride;
}

void add_type_name(struct buffer *text, const struct lines *lines, const Dwarf_Die *variable)
{
	AUTO_BUFFER suffix = {0};
	Dwarf_Die type = referred_type(lines, variable);

	for (int i = 0; i < MAX_TYPE_DEPTH && type.addr && !dwarf_diename(&type);
	     i++, type = referred_type(lines, &type)) {
		int tag = type_tag(type);

		if (tag == DW_TAG_pointer_type || tag == DW_TAG_array_type)
			buffer_add_string(&suffix, tag == DW_TAG_array_type ? "[]" : "*");
		else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
			buffer_add_char(&suffix, '&');
		else if (!is_qualifier(tag))
			break;
	}
	buffer_add_format(text, "%s%s%s",
			  type_tag(type) == DW_TAG_structure_type   ? "struct " :
			  type_tag(type) == DW_TAG_union_type	    ? "union " :
			  type_tag(type) == DW_TAG_enumeration_type ? "enum " :
			  type_tag(type) == DW_TAG_subroutine_type  ? "(function_type)" :
								      "",
			  type.addr ? dwarf_diename(&type) ?: "" : "void", buffer_string(&suffix));
}
