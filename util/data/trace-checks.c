#include "data/trace-checks.h"

#include "base/text.h"
#include "data/format.h"

enum { HIGHEST_INDEX = 4096, WIDEST_CONVERSION = 999 };

static bool fields_are_sound(const struct tep_format_field *field)
{
	for (; field; field = field->next)
		if (field->offset < 0 || field->offset > RECORD_MAX_SIZE || field->size < 0 ||
		    field->size > RECORD_MAX_SIZE || !field->name || !field->type)
			return false;
	return true;
}

bool trace_fields_are_sound(const struct tep_event *event)
{
	return event->format.common_fields && fields_are_sound(event->format.common_fields) &&
	       fields_are_sound(event->format.fields);
}

static bool is_constant_within(const struct tep_print_arg *argument, u64 least, u64 most)
{
	while (argument && argument->type == TEP_PRINT_OP && string_equal(argument->op.op, "+") &&
	       argument->op.left->type == TEP_PRINT_NULL)
		argument = argument->op.right;

	u64 value = argument && argument->type == TEP_PRINT_ATOM ? strtoull(argument->atom.atom, NULL, 0) : 0;

	return argument && argument->type == TEP_PRINT_ATOM && value >= least && value <= most;
}

static bool is_safe(const struct tep_print_arg *argument);

static bool operation_is_safe(const struct tep_print_arg_op *op)
{
	if (!op->op || !op->left || !op->right || !is_safe(op->left) || !is_safe(op->right))
		return false;
	if (op->op[0] == '/' || op->op[0] == '%')
		return is_constant_within(op->right, 1, UINT64_MAX);
	return op->op[0] != '[' || is_constant_within(op->right, 0, HIGHEST_INDEX);
}

static bool is_safe(const struct tep_print_arg *argument)
{
	switch (argument ? argument->type : TEP_PRINT_NULL) {
	case TEP_PRINT_OP:
		return operation_is_safe(&argument->op);
	case TEP_PRINT_TYPE:
		return is_safe(argument->typecast.item);
	case TEP_PRINT_FLAGS:
		return is_safe(argument->flags.field);
	case TEP_PRINT_SYMBOL:
		return is_safe(argument->symbol.field);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return is_safe(argument->hex.field) && is_safe(argument->hex.size);
	case TEP_PRINT_INT_ARRAY:
		return is_safe(argument->int_array.field) && is_safe(argument->int_array.count) &&
		       is_safe(argument->int_array.el_size);
	default:
		return true;
	}
}

static bool widths_are_modest(const char *format)
{
	for (const char *at = format; at && (at = strchr(at, '%'));)
		for (at++; *at && strchr("#+- .0123456789", *at); at++)
			if (*at >= '0' && strtoul(at, NULL, 10) > WIDEST_CONVERSION)
				return false;
	return true;
}

bool trace_printing_is_safe(const struct tep_event *event)
{
	for (const struct tep_print_arg *argument = event->print_fmt.args; argument; argument = argument->next)
		if (!is_safe(argument))
			return false;
	return widths_are_modest(event->print_fmt.format);
}
