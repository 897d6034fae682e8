#include "session/field-keys.h"

#include "base/text.h"

enum { WIDEST_STRING = 32 };

static bool is_called(const struct tep_event *event, const char *name)
{
	const char *rest = after_prefix(name, event->system);

	return string_equal(rest && *rest == ':' ? rest + 1 : name, event->name);
}

static int width_of(const struct tep_format_field *field)
{
	if (field->flags & TEP_FIELD_IS_DYNAMIC)
		return 0;
	return field->flags & TEP_FIELD_IS_ARRAY ? MIN(field->size, WIDEST_STRING) :
						   (int)strlen("0x") + 2 * MIN(MAX(field->size, 0), 8);
}

const struct field_key *field_keys_add(struct field_keys *keys, struct traces *traces, const char *name)
{
	struct field_key key = {.raw = ends_with(name, "/raw")};
	AUTO_FREE char *copy = string_format("%.*s", (int)(strlen(name) - (key.raw ? strlen("/raw") : 0)), name);
	char *dot = strchr(copy, '.');

	if (dot)
		*dot = '\0';
	vec_each (event, &traces->formats.recording->events) {
		const struct trace_format *format = trace_format_of(&traces->formats, *event);
		struct tep_format_field *field = format && (!dot || is_called(format->parsed, copy)) ?
							 tep_find_any_field(format->parsed, dot ? dot + 1 : copy) :
							 NULL;

		vec_push(&key.by_event, field);
		if (field) {
			key.name = field->name;
			key.width = MAX(key.width, width_of(field));
		}
	}
	if (!key.name) {
		vec_release(&key.by_event);
		return NULL;
	}
	vec_push(&keys->keys, key);
	return vec_last(&keys->keys);
}

void field_keys_release(struct field_keys *keys)
{
	vec_each (key, &keys->keys)
		vec_release(&key->by_event);
	vec_release(&keys->keys);
	interner_release(&keys->combinations);
	buffer_release(&keys->whole);
	buffer_release(&keys->value);
}

void field_keys_list(struct buffer *out, struct traces *traces)
{
	AUTO(interner_release) struct interner listed = {0};

	vec_each (event, &traces->formats.recording->events) {
		const struct trace_format *format = trace_format_of(&traces->formats, *event);

		for (const struct tep_format_field *field = format ? format->parsed->format.fields : NULL; field;
		     field = field->next) {
			if (intern_is_new(&listed, field->name, strlen(field->name))) {
				buffer_add_string(out, ", ");
				buffer_add_printable(out, field->name);
			}
		}
	}
}

/* A format that says "state=S" has made more of the number than its digits do. */
static bool add_as_formatted(struct buffer *out, const char *whole, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = whole; *at; at += strcspn(at, " "), at += strspn(at, " ")) {
		if (strncmp(at, name, length) == 0 && at[length] == '=') {
			buffer_add(out, at + length + 1, strcspn(at + length + 1, ", "));
			return true;
		}
	}
	return false;
}

static const char *whole_text(struct field_keys *keys, struct traces *traces, const struct replay_item *item)
{
	if (!keys->whole.size)
		traces_add_text(traces, &keys->whole, item->thread, &item->sample);
	return buffer_string(&keys->whole);
}

static u32 intern_text(struct traces *traces, const char *text)
{
	return intern(&traces->texts, text, strlen(text));
}

u32 field_keys_intern(struct field_keys *keys, struct traces *traces, const struct replay_item *item, bool with_whole)
{
	u32 parts[1 + MOST_FIELD_KEYS];
	size_t count = 0;

	keys->whole.size = 0;
	parts[count++] = with_whole ? intern_text(traces, whole_text(keys, traces, item)) : 0;
	vec_each (key, &keys->keys) {
		struct tep_format_field *field = field_key_in(key, item->sample.event->index);

		keys->value.size = 0;
		if (field && (key->raw || field->flags & TEP_FIELD_IS_ARRAY ||
			      !add_as_formatted(&keys->value, whole_text(keys, traces, item), field->name)))
			trace_field_print(&traces->formats, &keys->value, field, &item->sample);
		parts[count++] = intern_text(traces, buffer_string(&keys->value));
	}
	return intern(&keys->combinations, parts, count * sizeof(*parts));
}

u32 field_keys_part(const struct field_keys *keys, u32 combination, u32 part)
{
	return ((const loose_u32 *)keys->combinations.items.at[combination].bytes)[part];
}
