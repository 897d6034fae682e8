#include "data/trace-parser.h"

#include "base/text.h"
#include "data/trace-checks.h"

#define PRINT_BYTES "print_bytes"

static unsigned long long print_bytes(struct trace_seq *out, unsigned long long *arguments)
{
	const char *bytes = (const char *)(uintptr_t)arguments[0];

	trace_seq_putc(out, '{');
	for (size_t i = 0; i < arguments[1]; i++)
		trace_seq_printf(out, "%s0x%x", i ? "," : "", (u8)bytes[i]);
	trace_seq_putc(out, '}');
	return 0;
}

/* Recent kernels show the bytes of a write() with __print_dynamic_array(FIELD, 1), which libtraceevent 1.7 lacks. */
static void spell_out_arrays(struct buffer *out, struct tracing_text format)
{
	static const char call[] = "__print_dynamic_array(";
	AUTO_FREE char *text = string_format("%.*s", (int)MIN(format.size, 16 * MIB), format.at);
	const char *rest = text;

	for (const char *found; (found = strstr(rest, call));) {
		const char *field = found + strlen(call);
		int length = (int)strcspn(field, ",()");
		const char *after = after_prefix(field + length, ", 1)");

		buffer_add(out, rest, (size_t)((after ? found : field) - rest));
		if (after)
			buffer_add_format(out, PRINT_BYTES "(__get_dynamic_array(%.*s), __get_dynamic_array_len(%.*s))",
					  length, field, length, field);
		rest = after ? after : field;
	}
	buffer_add_string(out, rest);
}

/* A probe prints its s8 and s16 fields with %d, and libtraceevent does not extend their sign: -2 would be 65534. */
static void keep_narrow_signs(struct buffer *text)
{
	for (size_t at = 0; strstr(buffer_string(text) + at, "\tfield:s");) {
		const char *field = strstr(text->at + at, "\tfield:s") + strlen("\tfield:");
		const char *name = after_prefix(field, "s8 ") ?: after_prefix(field, "s16 ");
		AUTO_FREE char *plain = name ? string_format(" %.*s=%%d", (int)strcspn(name, ";"), name) : NULL;
		const char *printed = plain ? strstr(field, plain) : NULL;

		at = (size_t)(field - text->at);
		if (!printed)
			continue;

		size_t letter = (size_t)(printed - text->at) + strlen(plain) - 1, added = field[1] == '8' ? 2 : 1;

		buffer_add_repeated(text, ' ', (ptrdiff_t)added);
		memmove(text->at + letter + added, text->at + letter, text->size - added - letter);
		memset(text->at + letter, 'h', added);
	}
}

void trace_format_mend(struct buffer *out, struct tracing_text format)
{
	spell_out_arrays(out, format);
	keep_narrow_signs(out);
}

/* Given __get_cpumask(FIELD), libtraceevent 1.7 goes on to use a field that it has not found. */
static bool masks_are_fields(struct tep_event *event, const char *text)
{
	for (const char *at = text; (at = strstr(at, "_cpumask"));) {
		at += strlen("_cpumask");

		const char *start = at + strspn(at, "( \t\n\v\f\r");

		if (!memchr(at, '(', (size_t)(start - at)))
			continue;

		AUTO_FREE char *name = string_format("%.*s", (int)strcspn(start, ") "), start);

		if (!tep_find_any_field(event, name))
			return false;
	}
	return true;
}

struct tep_event *trace_format_parse(const struct trace_parser *parser, const char *text)
{
	const struct tracing_data *data = parser->data;
	struct tep_handle *handle = tep_alloc();

	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_file_bigendian(handle, data->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(handle, data->long_size);
	tep_set_function_resolver(handle, parser->name_function, parser->context);
	tep_register_print_function(handle, print_bytes, TEP_FUNC_ARG_VOID, (char *)PRINT_BYTES, TEP_FUNC_ARG_LONG,
				    TEP_FUNC_ARG_INT, TEP_FUNC_ARG_VOID);
	if (strstr(text, "%s")) {
		AUTO_FREE char *strings =
			string_format("%.*s", (int)MIN(data->printk_formats.size, 16 * MIB), data->printk_formats.at);

		tep_parse_printk_formats(handle, strings);
	}
	tep_parse_event(handle, text, strlen(text), parser->system);

	struct tep_event *parsed = tep_get_first_event(handle);

	if (!parsed || !trace_fields_are_sound(parsed)) {
		tep_free(handle);
		return NULL;
	}
	if (!trace_printing_make_safe(parsed) || !masks_are_fields(parsed, text))
		parsed->flags |= (int)TEP_EVENT_FL_FAILED;
	return parsed;
}
