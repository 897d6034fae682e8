#include "ui/list-text.h"

#include "base/json.h"
#include "base/text.h"

enum { NAME_WIDTH = 50, LINE_WIDTH = 79 };

static const char *const kind_names[KIND_COUNT] = {
	[KIND_HARDWARE] = "Hardware event",
	[KIND_SOFTWARE] = "Software event",
	[KIND_CACHE] = "Hardware cache event",
	[KIND_PMU] = "Kernel PMU event",
	[KIND_VENDOR] = "Vendor event",
	[KIND_RAW] = "Raw event descriptor",
	[KIND_BREAKPOINT] = "Hardware breakpoint",
	[KIND_TRACEPOINT] = "Tracepoint event",
};

static void add_description(struct buffer *out, const char *description)
{
	AUTO_FREE char *words = string_copy(description);
	const char *gap = "       [";
	size_t line = out->size;

	for (char *state, *word = strtok_r(words, " \t\n", &state); word; word = strtok_r(NULL, " \t\n", &state)) {
		if (out->size > line && out->size - line + 1 + strlen(word) >= LINE_WIDTH) {
			buffer_add_char(out, '\n');
			line = out->size;
			gap = "        ";
		}
		buffer_add_string(out, gap);
		buffer_add_printable(out, word);
		gap = " ";
	}
	if (out->size > line)
		buffer_add_string(out, "]\n");
}

static void add_line(struct buffer *out, const struct listed_event *event, const struct list_style *style)
{
	buffer_add_string(out, "  ");

	size_t start = out->size;

	buffer_add_printable(out, event->name);
	if (event->other_name) {
		buffer_add_string(out, " OR ");
		buffer_add_printable(out, event->other_name);
	}
	if (event->kind != KIND_VENDOR) {
		buffer_add_repeated(out, ' ', NAME_WIDTH - (ptrdiff_t)(out->size - start));
		buffer_add_format(out, " [%s]", kind_names[event->kind]);
	}
	buffer_add_string(out, event->needs_privileges ? " (needs privileges)\n" : "\n");
	if (style->descriptions && event->description)
		add_description(out, event->description);
	if (style->encodings && event->encoding) {
		buffer_add_string(out, "        ");
		buffer_add_printable(out, event->encoding);
		buffer_add_char(out, '\n');
	}
}

static void add_lines(struct buffer *out, const struct catalogue *catalogue, const struct list_style *style)
{
	const char *heading = NULL;

	vec_each (event, &catalogue->events) {
		const char *wanted = event->kind == KIND_VENDOR ? event->pmu : NULL;

		if (wanted != heading)
			buffer_add_format(out, "\n%s%s", wanted ? wanted : "", wanted ? ":\n" : "");
		heading = wanted;
		add_line(out, event, style);
	}
}

static void add_names(struct buffer *out, const struct catalogue *catalogue)
{
	vec_each (event, &catalogue->events) {
		if (event->kind == KIND_RAW || event->kind == KIND_BREAKPOINT)
			continue;
		buffer_add_printable(out, event->name);
		buffer_add_char(out, ' ');
		if (event->other_name) {
			buffer_add_printable(out, event->other_name);
			buffer_add_char(out, ' ');
		}
	}
	buffer_add_char(out, '\n');
}

static void add_member(struct buffer *out, const char *key, const char *value)
{
	if (value) {
		buffer_add_format(out, "\n\t\"%s\": ", key);
		json_add_string(out, value);
	}
}

static void add_json(struct buffer *out, const struct catalogue *catalogue)
{
	buffer_add_char(out, '[');
	vec_each (event, &catalogue->events) {
		buffer_add_string(out, "\n{");
		add_member(out, "Unit", event->pmu);
		add_member(out, "EventName", event->name);
		add_member(out, "EventAlias", event->other_name);
		add_member(out, "ScaleUnit", event->scale_and_unit);
		add_member(out, "EventType", kind_names[event->kind]);
		add_member(out, "BriefDescription", event->description);
		add_member(out, "Encoding", event->encoding);
		add_member(out, "NeedsPrivileges", event->needs_privileges ? "1" : NULL);
		json_close(out, "\n},");
	}
	json_close(out, "\n]\n");
}

void list_text_add(struct buffer *out, const struct catalogue *catalogue, const struct list_style *style)
{
	if (style->json)
		add_json(out, catalogue);
	else if (style->names_only)
		add_names(out, catalogue);
	else
		add_lines(out, catalogue, style);
}
