#include "data/trace-formats.h"

#include "base/error.h"
#include "base/text.h"
#include "data/trace-checks.h"

/* The library trusts the 16-bit offsets and lengths inside a sample, so it gets a copy with room for any. */
#define PADDED_SIZE (256 * KIB)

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

static void format_release(struct trace_format *format)
{
	if (format->parsed)
		tep_free(format->parsed->tep);
	trace_pieces_release(&format->pieces);
	vec_release(&format->telling);
}

void trace_formats_release(struct trace_formats *formats)
{
	vec_each (format, &formats->by_event)
		format_release(format);
	vec_release(&formats->by_event);
	vec_release(&formats->data.tracepoints);
	if (formats->padded)
		trace_seq_destroy(&formats->scratch);
	free(formats->padded);
	buffer_release(&formats->text);
}

static void parse(const struct trace_formats *formats, struct trace_format *format,
		  const struct tracepoint_description *description)
{
	const struct trace_parser parser = {&formats->data, description->system, formats->name_function,
					    formats->context};
	AUTO_BUFFER text = {0};

	trace_format_mend(&text, description->format);
	format->parsed = trace_format_parse(&parser, buffer_string(&text));
	if (!format->parsed)
		return;
	if (!(format->parsed->flags & (int)TEP_EVENT_FL_FAILED))
		find_function_fields(format);
	find_numbered_fields(format);
	format->least_size = trace_least_sample_size(format->parsed);
	format->is_cut = trace_pieces_cut(&format->pieces, format->parsed, text.at, &parser);
}

static void try_parsing(void *context, size_t index)
{
	const struct trace_formats *formats = context;
	struct trace_format format = {0};

	parse(formats, &format, &formats->data.tracepoints.at[index]);
	format_release(&format);
}

static void load(struct trace_formats *formats)
{
	struct tracing_data *data = &formats->data;
	size_t count = tracing_data_load(formats->recording, data) ? data->tracepoints.count : 0;

	formats->loaded = true;
	data->tracepoints.count = count;
	for (size_t i = 0; i < count && (i = trace_first_crash(try_parsing, formats, i, count)) < count; i++)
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

struct trace_format *trace_format_of(struct trace_formats *formats, const struct event *event)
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
	struct trace_format *format = trace_format_of(formats, sample->event);
	struct buffer *text = &formats->text;

	if (!format || !sample->raw_size)
		return;
	if (!formats->padded) {
		formats->padded = memory_zeroed(PADDED_SIZE, 1);
		trace_seq_init(&formats->scratch);
	}

	struct tep_record record = {.data = memcpy(formats->padded, sample->raw, sample->raw_size),
				    .size = (int)sample->raw_size,
				    .cpu = sample->cpu};

	text->size = 0;
	if (sample->raw_size < format->least_size ||
	    tep_find_event_by_record(format->parsed->tep, &record) != format->parsed)
		buffer_add_string(text, "[not of this tracepoint]");
	else if (format->is_cut)
		trace_pieces_print(&format->pieces, &formats->scratch, &record, *formats->generation, text);
	else
		buffer_add_string(text, trace_print_whole(format->parsed, &formats->scratch, &record));
	memset(formats->padded, 0, sample->raw_size);
	while (text->size && text->at[text->size - 1] == '\n')
		text->size--;
	buffer_add_printable(out, buffer_string(text));
}

static void print_field_number(struct buffer *out, const struct tep_format_field *field, u64 value)
{
	u64 sign = BIT(8 * (u32)field->size - 1);
	bool is_signed = field->flags & TEP_FIELD_IS_SIGNED;

	if (field->flags & TEP_FIELD_IS_POINTER || (field->flags & TEP_FIELD_IS_LONG && !is_signed)) {
		buffer_add_string(out, "0x");
		buffer_add_hex(out, value, 0, ' ');
	} else if (is_signed && value & sign) {
		buffer_add_char(out, '-');
		buffer_add_decimal(out, 2 * sign - value, 0, ' ');
	} else {
		buffer_add_decimal(out, value, 0, ' ');
	}
}

void trace_field_print(struct trace_formats *formats, struct buffer *out, struct tep_format_field *field,
		       const struct sample *sample)
{
	u64 offset = (u32)field->offset, size = (u32)field->size;
	unsigned long long number = 0;

	if (offset + size > sample->raw_size)
		return;

	bool is_number = tep_read_number_field(field, sample->raw, &number) == 0;

	if (is_number && !(field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC))) {
		print_field_number(out, field, number);
		return;
	}
	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		offset = (u16)number + (field->flags & TEP_FIELD_IS_RELATIVE ? offset + size : 0);
		size = (u16)(number >> 16);
	}
	if (offset + size > sample->raw_size)
		return;

	const u8 *bytes = (const u8 *)sample->raw + offset;

	if (field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char")) {
		formats->text.size = 0;
		buffer_add(&formats->text, bytes, size);
		buffer_add_printable(out, buffer_string(&formats->text));
		return;
	}
	for (size_t i = 0; i < size; i++)
		buffer_add_hex(out, bytes[i], 2, '0');
}
