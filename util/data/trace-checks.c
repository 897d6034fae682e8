#include "data/trace-checks.h"

#include "base/text.h"
#include "data/format.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { HIGHEST_INDEX = 4096, WIDEST_CONVERSION = 999, TRIAL_SECONDS = 20 };

/* A field that points at its data has four bytes. With two, the library reads from there to far past the sample. */
static bool fields_are_sound(const struct tep_format_field *field)
{
	for (; field; field = field->next)
		if (field->offset < 0 || field->offset > RECORD_MAX_SIZE || field->size < 0 ||
		    field->size > RECORD_MAX_SIZE || !field->name || !field->type ||
		    (field->flags & TEP_FIELD_IS_DYNAMIC && field->size != sizeof(u32)))
			return false;
	return true;
}

bool trace_fields_are_sound(const struct tep_event *event)
{
	return event->format.common_fields && fields_are_sound(event->format.common_fields) &&
	       fields_are_sound(event->format.fields);
}

static u32 last_open_field(const struct tep_format_field *field)
{
	u32 offset = 0;

	for (; field; field = field->next)
		offset = field->size ? offset : MAX(offset, (u32)field->offset);
	return offset;
}

u32 trace_least_sample_size(const struct tep_event *event)
{
	return MAX(last_open_field(event->format.common_fields), last_open_field(event->format.fields));
}

static bool is_constant_within(const struct tep_print_arg *argument, u64 least, u64 most)
{
	while (argument && argument->type == TEP_PRINT_OP && string_equal(argument->op.op, "+") &&
	       argument->op.left->type == TEP_PRINT_NULL)
		argument = argument->op.right;

	u64 value = argument && argument->type == TEP_PRINT_ATOM ? strtoull(argument->atom.atom, NULL, 0) : 0;

	return argument && argument->type == TEP_PRINT_ATOM && value >= least && value <= most;
}

static bool make_safe(struct tep_print_arg *argument);

/* A length may come from the sample, so it is masked: in place, as the library points at it. That frees the rest. */
static bool bound_length(struct tep_print_arg *length)
{
	if (!length || !make_safe(length))
		return false;

	struct tep_print_arg *value = NEW(struct tep_print_arg), *mask = NEW(struct tep_print_arg);

	*value = *length;
	*mask = (struct tep_print_arg){.type = TEP_PRINT_ATOM, .atom = {string_copy("0x3fff")}};
	*length = (struct tep_print_arg){value->next, TEP_PRINT_OP,
					 .op = {.op = string_copy("&"), .left = value, .right = mask}};
	value->next = NULL;
	return true;
}

/* The only function that the library is given takes an array of the sample, and its length. */
static bool call_is_safe(const struct tep_print_arg *array)
{
	return array && array->type == TEP_PRINT_DYNAMIC_ARRAY && array->next &&
	       array->next->type == TEP_PRINT_DYNAMIC_ARRAY_LEN;
}

/* The library takes whatever it is to print as an array for a field, without looking. */
static bool is_field(const struct tep_print_arg *argument)
{
	return argument && (argument->type == TEP_PRINT_FIELD || argument->type == TEP_PRINT_DYNAMIC_ARRAY);
}

static bool make_operation_safe(const struct tep_print_arg_op *op)
{
	if (!op->op || !op->left || !op->right || !make_safe(op->left) || !make_safe(op->right))
		return false;
	if (op->op[0] == '/' || op->op[0] == '%')
		return is_constant_within(op->right, 1, UINT64_MAX);
	return op->op[0] != '[' || is_constant_within(op->right, 0, HIGHEST_INDEX);
}

static bool make_safe(struct tep_print_arg *argument)
{
	switch (argument ? argument->type : TEP_PRINT_NULL) {
	case TEP_PRINT_OP:
		return make_operation_safe(&argument->op);
	case TEP_PRINT_TYPE:
		return make_safe(argument->typecast.item);
	case TEP_PRINT_FLAGS:
		return make_safe(argument->flags.field);
	case TEP_PRINT_SYMBOL:
		return make_safe(argument->symbol.field);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return is_field(argument->hex.field) && bound_length(argument->hex.size);
	case TEP_PRINT_INT_ARRAY:
		return is_field(argument->int_array.field) && bound_length(argument->int_array.count) &&
		       make_safe(argument->int_array.el_size);
	case TEP_PRINT_FUNC:
		return call_is_safe(argument->func.args);
	default:
		return true;
	}
}

static bool bound_widths(const struct tep_print_fmt *printing)
{
	struct tep_print_arg *argument = printing->args;

	for (const char *at = printing->format; at && (at = strchr(at, '%')); at += !!*at) {
		if (*++at == '%')
			continue;
		for (; *at && strchr("#+- .*0123456789hlLzZ", *at); at++) {
			if (strtoul(at, NULL, 10) > WIDEST_CONVERSION && *at >= '0')
				return false;
			if (*at == '*' && !bound_length(argument))
				return false;
			argument = *at == '*' ? argument->next : argument;
		}
		argument = argument ? argument->next : NULL;
	}
	return true;
}

bool trace_printing_make_safe(struct tep_event *event)
{
	for (struct tep_print_arg *argument = event->print_fmt.args; argument; argument = argument->next)
		if (!make_safe(argument))
			return false;
	return bound_widths(&event->print_fmt);
}

size_t trace_first_crash(trace_trial *trial, void *context, size_t first, size_t count)
{
	volatile size_t *reached =
		mmap(NULL, sizeof(size_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (reached == MAP_FAILED)
		return count;
	*reached = count;

	pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_DUMPABLE, 0);
		close(STDERR_FILENO);
		/* The terminal's own handlers would put it back as it was. */
		for (int number = 1; number < NSIG; number++)
			signal(number, number == SIGINT ? SIG_IGN : SIG_DFL);
		alarm(TRIAL_SECONDS);
		for (*reached = first; *reached < count; ++*reached)
			trial(context, *reached);
		_exit(0);
	}
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;

	size_t crashed = *reached;

	munmap((void *)reached, sizeof(size_t));
	return crashed;
}
