#include "probe/fetch.h"

#include "base/error.h"
#include "base/text.h"
#include "probe/locations.h"
#include "probe/types.h"

/* The object that an expression has reached. */
struct walk {
	struct subject *subject;
	const struct site *site;
	const struct probe_argument *argument;
	struct variable variable;
	bool located; /* not before we know which piece of the variable is needed */
	struct location location;
	u64 offset; /* still to be added */
	Dwarf_Die type;
	int dimension;
	u64 bit_size, bit_shift, container_size; /* of a bit field */
};

static enum type_class class_of(const struct walk *walk)
{
	return type_class_of(walk->subject->dso->lines, walk->type);
}

static const char *locate(struct walk *walk, u64 size)
{
	s64 offset = (s64)walk->offset;
	bool located = walk->located;

	walk->located = true;
	walk->offset = 0;
	return located ? location_advance(&walk->location, offset) :
			 variable_locate(walk->subject, walk->site, &walk->variable, offset, size, &walk->location);
}

static const char *follow_pointer(struct walk *walk)
{
	const char *problem = locate(walk, walk->subject->registers->word_size) ?:
				      location_follow(walk->subject, walk->site, &walk->location);

	walk->type = type_of(walk->subject->dso->lines, &walk->type);
	return problem;
}

static const char *follow_reference(struct walk *walk)
{
	int tag = type_tag(walk->type);

	return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ? follow_pointer(walk) : NULL;
}

static const char *take_index(struct walk *walk, s64 index)
{
	const char *problem = NULL;
	bool is_last;
	u64 stride;

	if (class_of(walk) == TYPE_POINTER) {
		problem = follow_pointer(walk);
		stride = type_size(walk->subject, walk->type);
	} else if (class_of(walk) == TYPE_ARRAY) {
		stride = type_stride(walk->subject, walk->type, walk->dimension, &is_last);
		walk->dimension = is_last ? 0 : walk->dimension + 1;
		walk->type = is_last ? type_of(walk->subject->dso->lines, &walk->type) : walk->type;
	} else {
		return "only an array or a pointer takes [] and ->";
	}
	walk->offset += (u64)index * stride;
	return problem ?: index && !stride ? "the size of its elements is not known" : NULL;
}

static const char *take_member(struct walk *walk, const char *name)
{
	struct arena *arena = &walk->subject->arena;
	struct member member;

	if (class_of(walk) != TYPE_STRUCTURE)
		return class_of(walk) == TYPE_POINTER ? "a pointer's members follow ->, not ." :
							"only a structure has members";
	if (!type_find_member(walk->subject, walk->type, name, &member))
		return dwarf_hasattr(&walk->type, DW_AT_declaration) ?
			       "its structure is only declared in that file; fetch it as +OFFSET(%REGISTER):TYPE" :
			       arena_format(arena, "%s has no member %s", dwarf_diename(&walk->type) ?: "its structure",
					    name);

	u64 size = member.bit_size ? MAX(type_size(walk->subject, member.type), 1) : 1;
	/* In a packed structure a bit field may lie across two words. */
	bool straddles = member.bit_offset % (8 * size) + member.bit_size > 8 * size;

	walk->type = member.type;
	walk->bit_size = member.bit_size;
	walk->bit_shift = member.bit_offset % (straddles ? 8 : 8 * size);
	walk->container_size = straddles ? sizeof(u64) : size;
	walk->offset += (member.bit_offset - walk->bit_shift) / 8;
	return NULL;
}

static const char *take_step(struct walk *walk, const struct probe_step *step)
{
	const char *problem = follow_reference(walk);

	if (!problem && step->kind == STEP_ARROW && class_of(walk) == TYPE_STRUCTURE)
		return "a structure's members follow ., not ->";
	if (!problem && step->kind != STEP_DOT)
		problem = take_index(walk, step->index);
	return problem ?: step->member ? take_member(walk, step->member) : NULL;
}

/* `letter` is s, u or x; or 0 to go by the type. */
static const char *choose_type(struct walk *walk, char letter, struct fetch *fetch)
{
	enum type_class class = class_of(walk);
	u64 size = type_size(walk->subject, walk->type);

	if (class == TYPE_STRUCTURE)
		return "it is a structure; name one of its members";
	if (class == TYPE_ARRAY)
		return "it is an array; give an index, or a type such as :string or :u8[4]";
	if (class == TYPE_FLOAT && letter != 'x')
		return "the kernel cannot show a floating-point number; :x gives its bits";
	if (class == TYPE_OTHER || !size || size > sizeof(u64) || size & (size - 1))
		return "it is no integer of up to 64 bits; give a type, such as :x64";
	if (walk->bit_size && (letter == 's' || (!letter && class == TYPE_SIGNED)))
		return "the kernel would drop the sign of a bit field; :u gives its bits";
	if (walk->bit_size)
		fetch->type = arena_format(&walk->subject->arena, "b%" PRIu64 "@%" PRIu64 "/%" PRIu64, walk->bit_size,
					   walk->bit_shift, 8 * walk->container_size);
	else
		fetch->type = arena_format(&walk->subject->arena, "%c%" PRIu64,
					   letter		? letter :
					   class == TYPE_SIGNED ? 's' :
								  'x',
					   8 * size);
	return NULL;
}

static const char *finish(struct walk *walk, struct fetch *fetch)
{
	const char *type = walk->argument->type ?: "", *problem = follow_reference(walk);
	bool is_sequence = strstr(type, "string") || strchr(type, '[');
	u64 size = is_sequence ? 1 : walk->bit_size ? walk->container_size : type_size(walk->subject, walk->type);

	fetch->type = type;
	if (!problem && is_sequence && class_of(walk) != TYPE_ARRAY)
		problem = class_of(walk) == TYPE_POINTER ? follow_pointer(walk) :
							   "only a pointer or an array has a string or elements";
	else if (!problem && !is_sequence && (!*type || (!type[1] && strchr("sux", *type)) || walk->bit_size))
		problem = choose_type(walk, *type, fetch);
	problem = problem ?: locate(walk, size);
	if (!problem && !walk->location.in_memory &&
	    (is_sequence || (walk->location.base == BASE_FETCH && size > walk->subject->registers->word_size)))
		return "it is not in memory, and does not fit a register";
	walk->location.in_user_memory = walk->argument->in_user_memory;
	return problem ?: location_text(walk->subject, walk->site, &walk->location, &fetch->text);
}

static const char *walk_from_start(struct walk *walk, struct fetch *fetch)
{
	const char *problem = NULL;

	for (size_t i = 0; !problem && i < walk->argument->step_count; i++) {
		problem = take_step(walk, &walk->argument->steps[i]);
		fetch->name = walk->argument->steps[i].member ?: fetch->name;
	}
	return problem ?: finish(walk, fetch);
}

static const char *fetch_result(struct walk *walk, struct fetch *fetch)
{
	const struct probe_argument *argument = walk->argument;

	fetch->name = NULL;
	if (!walk->site->scope && !argument->step_count && (!argument->type || argument->type[1])) {
		fetch->text = argument->type && strstr(argument->type, "string") ? "+0($retval)" : "$retval";
		fetch->type = argument->type;
		return NULL;
	}
	if (!walk->site->scope || !walk->subject->registers)
		return "its type is not known without debug information; give one in full, such as :s32";
	walk->type = type_of(walk->subject->dso->lines, &walk->site->scope->entry);
	walk->location = (struct location){BASE_FETCH, "$retval"};
	walk->located = true;
	if (!walk->type.addr)
		return "the function returns nothing";
	if (class_of(walk) == TYPE_FLOAT || class_of(walk) == TYPE_STRUCTURE)
		return "the function's result is no integer or pointer, so it may not be in the register that the "
		       "kernel reads";
	return walk_from_start(walk, fetch);
}

/* The loader moves a library's variable into a program that uses it by name. */
static void warn_if_exported(struct subject *subject, struct variable *variable)
{
	struct symtab exported = {0};

	if (variable->scope || subject->dso->kind != DSO_FILE || !strstr(subject->dso->short_name, ".so"))
		return;
	elf_symbols_add(subject->given, SHT_DYNSYM, SYMBOLS_OF_DATA, &exported);
	if (symtab_only(&exported,
			entry_string(subject->dso->lines, &variable->entry, DW_AT_linkage_name) ?: variable->name))
		warning("%s exports %s: in a program that uses it too, the probe may read a copy that is out of use",
			subject->dso->short_name, variable->name);
	symtab_release(&exported);
}

static const char *fetch_variable(struct walk *walk, bool at_return, struct fetch *fetch)
{
	if (at_return && walk->variable.scope)
		return "it is gone when the function returns; fetch it with a second probe, at the entry";
	warn_if_exported(walk->subject, &walk->variable);
	walk->type = type_of(walk->subject->dso->lines, &walk->variable.entry);
	return walk_from_start(walk, fetch);
}

static void add_all_locals(struct walk start, bool at_return, fetch_vec *fetches)
{
	AUTO_VEC variable_vec variables = {0};

	variables_local(start.subject, start.site, &variables);
	vec_each (variable, &variables) {
		struct fetch fetch = {variable->name, variable->name, .optional = true};
		struct walk walk = start;

		if (!variable->is_parameter && string_equal(start.argument->variable, "$params"))
			continue;
		walk.variable = *variable;
		fetch.problem = fetch_variable(&walk, at_return, &fetch);
		vec_push(fetches, fetch);
	}
}

void fetches_add(struct subject *subject, const struct site *site, bool at_return,
		 const struct probe_argument *argument, fetch_vec *fetches)
{
	struct fetch fetch = {argument->text, argument->variable, argument->raw};
	struct walk walk = {subject, site, argument};

	/* Upstream's name, which filters and scripts know. */
	if (argument->type && !argument->step_count)
		fetch.name = arena_format(&subject->arena, "%s_%s", argument->variable, argument->type);
	if (argument->raw) {
		fetch.name = NULL;
	} else if (string_equal(argument->variable, "$retval")) {
		fetch.problem = fetch_result(&walk, &fetch);
	} else if (!subject_lines(subject)) {
		fetch.problem = arena_format(&subject->arena, "%s; or fetch a register, such as %%di",
					     subject_lacks_lines(subject));
	} else if (!subject->registers) {
		fetch.problem = "perf does not know this processor's registers";
	} else if (!site->scope) {
		fetch.problem = "the debug information does not describe that code; build its file with -g";
	} else if (argument->variable[0] == '$') {
		add_all_locals(walk, at_return, fetches);
		return;
	} else if (variable_find(subject, site, argument->variable, &walk.variable)) {
		fetch.problem = fetch_variable(&walk, at_return, &fetch);
	} else {
		fetch.problem = walk.variable.name ? "several files have a variable of that name" :
						     "there is no such variable there; -V lists those that are";
	}
	fetch.name = argument->name ?: fetch.name;
	vec_push(fetches, fetch);
}
