#include "data/trace-formats.h"

#include "base/error.h"
#include "base/text.h"
#include "data/trace-checks.h"

/* The library trusts the 16-bit offsets and lengths inside a sample, so it gets a copy with room for any. */
#define PADDED_SIZE (256 * KIB)
#define PRINT_BYTES "print_bytes"

void trace_formats_release(struct trace_formats *formats)
{
	vec_each (format, &formats->by_event) {
		if (format->handle)
			tep_free(format->handle);
		vec_release(&format->telling);
	}
	vec_release(&formats->by_event);
	vec_release(&formats->data.tracepoints);
	if (formats->padded)
		trace_seq_destroy(&formats->text);
	free(formats->padded);
}

static struct tep_format_field *field_in(struct tep_event *event, const struct tep_print_arg *argument)
{
	while (argument->type == TEP_PRINT_TYPE && argument->typecast.item)
		argument = argument->typecast.item;
	return argument->type == TEP_PRINT_FIELD ? tep_find_field(event, argument->field.name) : NULL;
}

static void find_function_fields(struct trace_format *format)
{
	const struct tep_print_arg *argument = format->parsed->print_fmt.args;

	for (const char *at = format->parsed->print_fmt.format; at && argument && (at = strchr(at, '%')); at += !!*at) {
		if (*++at == '%')
			continue;
		for (; *at && strchr("#+- .*0123456789hlLzZ", *at); at++)
			argument = *at == '*' && argument->next ? argument->next : argument;

		struct tep_format_field *field = field_in(format->parsed, argument);

		if (field && at[0] == 'p' && at[1] && strchr("sSfF", at[1]))
			vec_push(&format->telling, {field, MEANS_FUNCTION});
		argument = argument->next;
	}
}

static bool holds_user(const struct tep_event *event, const struct tep_format_field *field)
{
	static const char *const names[] = {"uid", "euid", "ruid", "suid", "fsuid", "loginuid"};

	if (string_equal(event->name, "sys_exit_getuid") || string_equal(event->name, "sys_exit_geteuid"))
		return string_equal(field->name, "ret");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (string_equal(field->name, names[i]))
			return true;
	return ends_with(field->type, "uid_t") && !ends_with(field->type, "uuid_t") &&
	       !ends_with(field->type, "guid_t");
}

static void find_numbered_fields(struct trace_format *format)
{
	const struct tep_event *event = format->parsed;

	for (struct tep_format_field *field = event->format.fields; field; field = field->next) {
		if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_POINTER))
			continue;
		if (string_equal(event->system, "raw_syscalls") && string_equal(field->name, "id"))
			vec_push(&format->telling, {field, MEANS_SYSTEM_CALL});
		else if (holds_user(event, field))
			vec_push(&format->telling, {field, MEANS_USER});
	}
}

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

/* Each format has a handle of its own, so that a damaged one cannot affect the others. */
static struct tep_handle *parsed_handle(const struct tracing_data *data,
					const struct tracepoint_description *description)
{
	struct tep_handle *handle = tep_alloc();
	struct tep_event *parsed = NULL;
	AUTO_BUFFER text = {0};

	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_file_bigendian(handle, data->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(handle, data->long_size);
	tep_register_print_function(handle, print_bytes, TEP_FUNC_ARG_VOID, (char *)PRINT_BYTES, TEP_FUNC_ARG_LONG,
				    TEP_FUNC_ARG_INT, TEP_FUNC_ARG_VOID);
	spell_out_arrays(&text, description->format);
	tep_parse_format(handle, &parsed, text.at, text.size, description->system);
	return handle;
}

static void try_parsing(void *context, size_t index)
{
	const struct tracing_data *data = context;

	tep_free(parsed_handle(data, &data->tracepoints.at[index]));
}

static void load(struct trace_formats *formats)
{
	struct tracing_data *data = &formats->data;
	size_t count = tracing_data_load(formats->recording, data) ? data->tracepoints.count : 0;

	formats->loaded = true;
	data->tracepoints.count = count;
	for (size_t i = 0; i < count && (i = trace_first_crash(try_parsing, data, i, count)) < count; i++)
		data->tracepoints.at[i].system = NULL;
}

/* Its system is NULL if it must not be parsed. */
static const struct tracepoint_description *description_of(struct trace_formats *formats, u64 id)
{
	AUTO_FREE char *line = string_format("\nID: %" PRIu64 "\n", id);

	if (!formats->loaded)
		load(formats);
	vec_each (tracepoint, &formats->data.tracepoints)
		if (memmem(tracepoint->format.at, MIN(tracepoint->format.size, 256), line, strlen(line)))
			return tracepoint;
	return NULL;
}

static void parse(struct trace_formats *formats, struct trace_format *format,
		  const struct tracepoint_description *description)
{
	const struct tracing_data *data = &formats->data;
	AUTO_FREE char *strings =
		string_format("%.*s", (int)MIN(data->printk_formats.size, 16 * MIB), data->printk_formats.at);

	format->handle = parsed_handle(data, description);
	tep_set_function_resolver(format->handle, formats->name_function, formats->context);
	tep_parse_printk_formats(format->handle, strings);

	/* One whose print format alone is beyond the library is kept, and printed field by field. */
	struct tep_event *parsed = tep_get_first_event(format->handle);

	if (!parsed || !trace_fields_are_sound(parsed))
		return;
	if (!trace_printing_make_safe(parsed))
		parsed->flags |= (int)TEP_EVENT_FL_FAILED;
	format->parsed = parsed;
	if (!(parsed->flags & (int)TEP_EVENT_FL_FAILED))
		find_function_fields(format);
	find_numbered_fields(format);
}

const struct trace_format *trace_format_of(struct trace_formats *formats, const struct event *event)
{
	if (!event_has_trace(event))
		return NULL;
	vec_grow_zeroed(&formats->by_event, event->index + 1);

	struct trace_format *format = &formats->by_event.at[event->index];

	if (unlikely(!format->looked_for)) {
		const struct tracepoint_description *description = description_of(formats, event->attr.config);

		format->looked_for = true;
		if (description && description->system)
			parse(formats, format, description);
		if (!format->parsed)
			warning("the recording's format for %s is %s, so its fields cannot be shown; copy or record it "
				"again",
				event->name, description ? "damaged" : "missing");
	}
	return format->parsed ? format : NULL;
}

bool telling_field_value(const struct telling_field *telling, const struct sample *sample, u64 *value)
{
	unsigned long long number = 0;
	bool found = (u32)(telling->field->offset + telling->field->size) <= sample->raw_size &&
		     tep_read_number_field(telling->field, sample->raw, &number) == 0;

	*value = telling->meaning == MEANS_FUNCTION ? number : (u32)number;
	return found;
}

void trace_formats_print(struct trace_formats *formats, struct buffer *out, const struct sample *sample)
{
	const struct trace_format *format = trace_format_of(formats, sample->event);
	struct trace_seq *text = &formats->text;

	if (!format || !sample->raw_size)
		return;
	if (!formats->padded) {
		formats->padded = memory_zeroed(PADDED_SIZE, 1);
		trace_seq_init(text);
	}

	struct tep_record record = {.data = memcpy(formats->padded, sample->raw, sample->raw_size),
				    .size = (int)sample->raw_size,
				    .cpu = sample->cpu};

	trace_seq_reset(text);
	if (tep_find_event_by_record(format->handle, &record) == format->parsed)
		tep_print_event(format->handle, text, &record, "%s", TEP_PRINT_INFO);
	else
		trace_seq_puts(text, "[not of this tracepoint]");
	memset(formats->padded, 0, sample->raw_size);
	while (text->len && text->buffer[text->len - 1] == '\n')
		text->len--;
	trace_seq_terminate(text);
	buffer_add_printable(out, text->buffer);
}
