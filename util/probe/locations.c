#include "probe/locations.h"

#include "base/error.h"
#include "base/text.h"
#include "probe/statements.h"
#include "probe/types.h"
#include "unwind/expression.h"

const char not_stored_yet[] = "the function has not stored it yet; probe a later line";
static const char optimised_out[] = "it is optimised out there; -V shows what is not";
static const char computed[] = "it is kept nowhere, and the kernel cannot compute it from other values";

/* In a probe on a module, a name is looked up in the whole kernel. */
static const char *module_variable_text(struct subject *subject, u64 address, const char **text)
{
	const struct symtab *variables = subject_variables(subject);

	vec_each (entry, &variables->entries) {
		if (address - entry->start >= entry->size)
			continue;
		if (!symtab_only(variables, entry->name) ||
		    kernel_symbol_owner(&subject->arena, entry->name, subject->name))
			return "the kernel has several symbols of that name, and might read another";
		*text = arena_format(&subject->arena, "@%s+%" PRIu64, entry->name, address - entry->start);
		return NULL;
	}
	return "no symbol is at its address";
}

static const char *address_text(struct subject *subject, const struct site *site, u64 address, const char **text)
{
	u64 offset;

	if (subject->dso->kind == DSO_FILE) {
		/* The kernel adds this to where the file would start if all of it were mapped as the probe's page is.
		 */
		subject_file_offset(subject, site->address, &offset);
		*text = arena_format(&subject->arena, "@+%" PRId64, (s64)(address - site->address + offset));
		return NULL;
	}

	const struct symtab_entry *anchor = symtab_only(&subject->names, KERNEL_ANCHOR);

	if (strstr(subject_section_at(subject, address).name, "percpu"))
		return "each CPU has its own, and a probe cannot tell which to read";
	if (subject->dso->kind == DSO_MODULE)
		return module_variable_text(subject, address, text);
	if (!anchor || address < anchor->start)
		return "it is outside the kernel's image";
	*text = arena_format(&subject->arena, "@" KERNEL_ANCHOR "+%" PRIu64, address - anchor->start);
	return NULL;
}

const char *location_text(struct subject *subject, const struct site *site, const struct location *location,
			  const char **text)
{
	struct arena *arena = &subject->arena;

	if (location->base == BASE_ADDRESS)
		return location->in_memory ? address_text(subject, site, (u64)location->offset, text) : computed;
	if (location->base == BASE_CONSTANT)
		*text = location->in_memory ? arena_format(arena, "@0x%" PRIx64, (u64)location->offset) :
					      arena_format(arena, "\\%" PRId64, location->offset);
	else if (location->in_memory)
		*text = arena_format(arena, "%c%s%" PRIu64 "(%s)", location->offset < 0 ? '-' : '+',
				     location->in_user_memory ? "u" : "",
				     location->offset < 0 ? 0 - (u64)location->offset : (u64)location->offset,
				     location->fetch);
	else if (location->offset)
		return computed;
	else
		*text = location->fetch;
	return NULL;
}

static void add_offset(struct location *location, u64 offset)
{
	location->offset = (s64)((u64)location->offset + offset);
}

const char *location_advance(struct location *location, s64 offset)
{
	if (offset && !location->in_memory)
		return "it shares a register with other members, and the kernel cannot take it out";
	add_offset(location, (u64)offset);
	return NULL;
}

const char *location_follow(struct subject *subject, const struct site *site, struct location *location)
{
	const char *fetch = NULL,
		   *problem = location->in_memory ? location_text(subject, site, location, &fetch) : NULL;

	if (fetch && subject->registers->word_size < sizeof(void *))
		return "it is behind a 32-bit pointer in memory, of which the kernel would read 64 bits";
	if (fetch)
		*location = (struct location){BASE_FETCH, fetch};
	location->in_memory = true;
	return problem;
}

struct evaluation {
	struct subject *subject;
	const struct site *site;
	struct scope *function; /* the one with the frame, or NULL */
	Dwarf_Attribute *attribute;
	struct location location;
	int register_number; /* if that is all there is to it, else -1 */
	bool from_caller_sp;
	s64 frame_offset;
};

static const char *start_from_register(struct evaluation *evaluation, u64 number, u64 offset)
{
	evaluation->location =
		(struct location){BASE_FETCH, register_name(evaluation->subject->registers, number), (s64)offset};
	return evaluation->location.fetch ? NULL :
					    "it is in a floating-point or vector register, which a probe cannot read";
}

static const char *start_from_frame_address(struct evaluation *evaluation)
{
	u64 number;
	s64 offset;

	if (!rules_frame_address(&evaluation->subject->rules, evaluation->site->address, &number, &offset))
		return "the call-frame information does not say where the frame is there";
	evaluation->from_caller_sp = true;
	return start_from_register(evaluation, number, (u64)offset);
}

static const char *start_from(struct evaluation *evaluation, const Dwarf_Op *operation, bool may_use_frame_base);

static const char *start_from_frame_base(struct evaluation *evaluation, u64 offset)
{
	Dwarf_Attribute attribute;
	struct expression base;

	if (!evaluation->function || !dwarf_attr(&evaluation->function->entry, DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation_addr(&attribute, evaluation->site->address, &base.operations, &base.count, 1) != 1 ||
	    base.count != 1)
		return "the debug information does not say where the frame is there";

	const char *problem = start_from(evaluation, base.operations, false);

	evaluation->register_number = -1;
	evaluation->frame_offset = (s64)offset;
	add_offset(&evaluation->location, offset);
	return problem;
}

static const char *start_from_address(struct evaluation *evaluation, const Dwarf_Op *operation)
{
	Dwarf_Addr address = operation->number;
	Dwarf_Attribute indexed;

	if (operation->atom != DW_OP_addr &&
	    (dwarf_getlocation_attr(evaluation->attribute, operation, &indexed) || dwarf_formaddr(&indexed, &address)))
		return "its address cannot be read from the debug information";
	evaluation->location = (struct location){BASE_ADDRESS, .offset = (s64)address};
	return address || evaluation->subject->dso->kind == DSO_KERNEL ? NULL : "the linker has discarded it";
}

static const char *start_from(struct evaluation *evaluation, const Dwarf_Op *operation, bool may_use_frame_base)
{
	u8 atom = operation->atom;

	switch (atom) {
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		evaluation->register_number =
			atom == DW_OP_regx ? (int)(operation->number & INT32_MAX) : atom - DW_OP_reg0;
		return start_from_register(evaluation, (u64)evaluation->register_number, 0);
	case DW_OP_breg0 ... DW_OP_breg31:
		return start_from_register(evaluation, (u64)atom - DW_OP_breg0, operation->number);
	case DW_OP_bregx:
		return start_from_register(evaluation, operation->number, operation->number2);
	case DW_OP_call_frame_cfa:
		return start_from_frame_address(evaluation);
	case DW_OP_fbreg:
		return may_use_frame_base ? start_from_frame_base(evaluation, operation->number) : computed;
	case DW_OP_addr:
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return start_from_address(evaluation, operation);
	case DW_OP_lit0 ... DW_OP_lit31:
		evaluation->location = (struct location){BASE_CONSTANT, .offset = atom - DW_OP_lit0};
		return NULL;
	case DW_OP_const1u ... DW_OP_consts:
		evaluation->location = (struct location){BASE_CONSTANT, .offset = (s64)operation->number};
		return NULL;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
	case DW_OP_GNU_parameter_ref:
		return "its register has been used for something else by then; probe the function's entry";
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		return optimised_out;
	default:
		return computed;
	}
}

static const char *evaluate(struct evaluation *evaluation, struct expression expression)
{
	struct location *location = &evaluation->location;

	if (!expression.count)
		return optimised_out;

	u8 last = expression.operations[expression.count - 1].atom;

	if (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address)
		return "each thread has its own, and a probe cannot tell which to read";

	const char *problem = start_from(evaluation, expression.operations, true);

	for (size_t i = 1; !problem && i < expression.count - (last == DW_OP_stack_value); i++) {
		const Dwarf_Op *operation = &expression.operations[i];

		if (operation->atom == DW_OP_plus_uconst) {
			add_offset(location, operation->number);
		} else if (operation->atom == DW_OP_deref) {
			location->in_memory = true;
			problem = location_follow(evaluation->subject, evaluation->site, location);
		} else {
			problem = computed;
		}
	}
	location->in_memory = evaluation->register_number < 0 && last != DW_OP_stack_value;
	return problem;
}

/* Narrows the expression to the piece that has these bytes, and makes the offset count from there. */
static const char *choose_piece(struct expression *expression, s64 *offset, u64 size)
{
	size_t first = 0;

	for (size_t i = 0; i < expression->count; i++) {
		const Dwarf_Op *operation = &expression->operations[i];

		if (operation->atom == DW_OP_bit_piece)
			return computed;
		if (operation->atom != DW_OP_piece)
			continue;
		if ((u64)*offset < operation->number) {
			*expression = (struct expression){expression->operations + first, i - first};
			return size > operation->number - (u64)*offset ? "it is spread over several places" : NULL;
		}
		*offset = (s64)((u64)*offset - operation->number);
		first = i + 1;
	}
	return first ? optimised_out : NULL;
}

/*
 * Statements that have no code share an address with the next, and a variable may change between them. gcc numbers
 * them with "views", and lists two for each range of a location list, which libdw does not read.
 */
static struct cursor views_of(const struct lines *lines, Dwarf_Die *variable)
{
	Dwarf_Attribute attribute;
	Dwarf_Half version = 0;

	if (!dwarf_attr(variable, DW_AT_GNU_locviews, &attribute) || attribute.form != DW_FORM_sec_offset ||
	    dwarf_cu_getdwarf(attribute.cu) != lines->info.main.dwarf)
		return (struct cursor){0};
	dwarf_cu_info(attribute.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);

	struct cursor views = lines_section(lines, version >= 5 ? ".debug_loclists" : ".debug_loc");

	cursor_take(&views, *(const loose_u32 *)attribute.valp);
	return views;
}

/* `everywhere` is set if it is the same for the variable's whole life. */
static struct expression expression_at(const struct evaluation *evaluation, Dwarf_Die *variable, bool *everywhere)
{
	const struct site *site = evaluation->site;
	Dwarf_Attribute *attribute = evaluation->attribute;
	struct cursor views = views_of(evaluation->subject->dso->lines, variable);
	struct expression found = {0};
	Dwarf_Addr base, start = 0, end = 0;
	ptrdiff_t next = dwarf_getlocations(attribute, 0, &base, &start, &end, &found.operations, &found.count);

	*everywhere = next > 0 && !start && end == (Dwarf_Addr)-1;
	for (; next > 0 && (site->is_entry || (site->line && views.left));
	     next = dwarf_getlocations(attribute, next, &base, &start, &end, &found.operations, &found.count)) {
		u64 first_view = cursor_varint(&views), end_view = cursor_varint(&views);
		bool begun = start < site->address || (start == site->address && first_view <= site->view);
		bool ended = end < site->address || (end == site->address && end_view <= site->view);

		/* At an entry, the value that was passed comes first. */
		if (site->is_entry ? start == site->address : begun && !ended)
			return found;
	}
	if ((site->line && views.at && !next) ||
	    dwarf_getlocation_addr(attribute, site->address, &found.operations, &found.count, 1) != 1)
		found.count = 0;
	return found;
}

static bool keeps_calling_convention(struct subject *subject, struct scope *function, u64 start)
{
	const struct lines *lines = subject->dso->lines;
	const struct symtab_entry *symbol = symtab_find(&subject->functions, start);
	const char *producer = unit_producer(subject, function->unit);
	Dwarf_Attribute attribute;
	Dwarf_Die *entry = &function->entry, result = type_of(lines, entry);
	enum type_class returned = type_class_of(lines, result);
	bool optimised = dwarf_hasattr(entry, DW_AT_call_all_calls) || dwarf_hasattr(entry, DW_AT_GNU_all_call_sites);

	/* gcc renames a function whose parameters it changes. clang does not, but changes only a private one's. */
	return symbol && !strchr(symbol->name, '.') && !strstr(producer, "rustc") &&
	       (starts_with(producer, "GNU C") ||
		(strstr(producer, "clang") && (!optimised || symbol->binding != BINDING_LOCAL))) &&
	       !entry_attribute(lines, *entry, DW_AT_calling_convention, &attribute) &&
	       (!result.addr || (returned != TYPE_OTHER && returned != TYPE_STRUCTURE && returned != TYPE_ARRAY));
}

/* The register in which a parameter arrives, if all up to it are simple enough to be sure; or NULL. */
static const char *arrival_register(struct subject *subject, struct scope *function, const struct variable *parameter)
{
	const struct register_set *registers = subject->registers;
	size_t used = 0;

	each_child (entry, &function->entry) {
		if (dwarf_tag(&entry) == DW_TAG_GNU_formal_parameter_pack)
			break;
		if (dwarf_tag(&entry) != DW_TAG_formal_parameter)
			continue;

		Dwarf_Die type = type_of(subject->dso->lines, &entry);
		enum type_class class = type_class_of(subject->dso->lines, type);

		if (class == TYPE_FLOAT && entry.addr != parameter->entry.addr)
			continue;
		if ((class != TYPE_SIGNED && class != TYPE_UNSIGNED && class != TYPE_POINTER) ||
		    type_size(subject, type) > registers->word_size || used == registers->parameter_count)
			break;
		if (entry.addr == parameter->entry.addr)
			return register_name(registers, registers->parameters[used]);
		used++;
	}
	return NULL;
}

/* A location that is given for a variable's whole life holds only once the prologue and its initialiser have run. */
static const char *check_arrival(struct evaluation *evaluation, struct variable *variable)
{
	struct subject *subject = evaluation->subject;
	const struct register_set *registers = subject->registers;
	const struct site *site = evaluation->site;
	struct scope *function = evaluation->function;
	bool own_parameter = variable->is_parameter && variable->scope == function;
	u64 start = entry_start(&function->entry);

	if (!variable->is_parameter &&
	    (site->is_entry ||
	     (site->line && site->line <= entry_number(subject->dso->lines, &variable->entry, DW_AT_decl_line, 0))))
		return "it has no value yet; probe a line after its declaration";
	if (evaluation->register_number >= 0 &&
	    (!own_parameter || memchr(registers->parameters, evaluation->register_number, registers->parameter_count)))
		return NULL;
	if ((evaluation->from_caller_sp && evaluation->frame_offset >= 0) ||
	    site->address - start >= function_prologue_end(subject, function, start) - start)
		return NULL;

	const char *arrival =
		own_parameter && site->address == start && keeps_calling_convention(subject, function, start) ?
			arrival_register(subject, function, variable) :
			NULL;

	evaluation->location = (struct location){BASE_FETCH, arrival};
	return arrival ? NULL : not_stored_yet;
}

static const char *locate_without_expression(struct subject *subject, struct variable *variable,
					     struct location *location)
{
	const struct lines *lines = subject->dso->lines;
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	if (entry_attribute(lines, variable->entry, DW_AT_const_value, &attribute)) {
		if (dwarf_formudata(&attribute, &value))
			return computed;
		*location = (struct location){BASE_CONSTANT, .offset = (s64)value};
		return NULL;
	}
	if (variable->scope || !entry_attribute(lines, variable->entry, DW_AT_external, &attribute))
		return optimised_out;

	const char *name = entry_string(lines, &variable->entry, DW_AT_linkage_name) ?: variable->name;
	/* The kernel's linker script defines some, such as jiffies, and gives them no size. */
	u64 address = subject->dso->kind == DSO_KERNEL ? elf_symbol_address(subject->file, name) : 0;

	*location = (struct location){BASE_ADDRESS, .offset = (s64)address, .in_memory = true};
	if (address)
		return NULL;
	vec_each (symbol, &subject_variables(subject)->entries) {
		const char *rest = after_prefix(symbol->name, name);

		if (rest && (!*rest || *rest == '@') &&
		    (symbol->binding != BINDING_LOCAL || symtab_only(&subject->variables, name))) {
			location->offset = (s64)symbol->start;
			return NULL;
		}
	}
	return subject->dso->kind == DSO_MODULE ? "it is defined outside the module; fetch it as @SYMBOL:TYPE" :
						  "it has no address in this file: it is optimised out, in another "
						  "library, or private to each thread";
}

const char *variable_locate(struct subject *subject, const struct site *site, struct variable *variable, s64 offset,
			    u64 size, struct location *location)
{
	Dwarf_Attribute attribute;
	struct evaluation evaluation = {subject, site, variable->scope, &attribute, .register_number = -1};
	bool everywhere;

	if (!dwarf_attr(&variable->entry, DW_AT_location, &attribute))
		return locate_without_expression(subject, variable, location) ?: location_advance(location, offset);
	while (evaluation.function && evaluation.function->outer)
		evaluation.function = evaluation.function->outer;

	struct expression expression = expression_at(&evaluation, &variable->entry, &everywhere);
	const char *problem = choose_piece(&expression, &offset, size) ?: evaluate(&evaluation, expression);

	if (!problem && everywhere && evaluation.function && evaluation.location.base == BASE_FETCH)
		problem = check_arrival(&evaluation, variable);
	*location = evaluation.location;
	return problem ?: location_advance(location, offset);
}
