#include "ui/manual-text.h"

#include "base/text.h"
#include "ui/width.h"

#include <ctype.h>

enum { TERM_INDENT = 2, CODE_INDENT = 4, DESCRIPTION_INDENT = 6 };

struct manual {
	struct buffer *out;
	int columns;
	char *rest;	     /* the lines still to come, or NULL */
	string_vec headings; /* of the table that is being read */
	struct arena arena;
};

/* Without the marks of code, emphasis and links. */
static const char *plain(struct manual *manual, const char *text)
{
	AUTO_BUFFER out = {0};
	bool in_code = false;

	for (const char *at = text; *at; at++) {
		if (*at == '`')
			in_code = !in_code;
		else if (!in_code && starts_with(at, "](") && strchr(at, ')'))
			at = strchr(at, ')');
		else if (!starts_with(at, "\\|") && (in_code || !(*at == '*' || (*at == '[' && strstr(at, "](")))))
			buffer_add_char(&out, *at);
	}
	return arena_strdup(&manual->arena, buffer_string(&out));
}

static void add_wrapped(struct manual *manual, const char *text, int indent, int later_indent)
{
	for (; *text; text += strspn(text, " "), indent = later_indent) {
		size_t length = text_wrapping(text, manual->columns - indent), shown = length;

		while (shown && text[shown - 1] == ' ')
			shown--;
		buffer_add_format(manual->out, "%*s%.*s\n", indent, "", (int)shown, text);
		text += length;
	}
}

static void split_row(struct manual *manual, char *row, string_vec *cells)
{
	for (char *cell = row + 1, *end; (end = strstr(cell, " |")); cell = end + strlen(" |")) {
		*end = '\0';
		vec_push(cells, plain(manual, cell + strspn(cell, " ")));
	}
}

/* A term, and under it the other cells. Headings are shown unless they say only that it is a term and its meaning. */
static void add_row(struct manual *manual, char *row)
{
	string_vec *headings = &manual->headings;
	AUTO_VEC string_vec cells = {0};
	bool is_first = !headings->count;

	split_row(manual, row, is_first ? headings : &cells);

	bool labelled = headings->count > 2 || (headings->count == 2 && !string_equal(headings->at[1], "meaning"));

	if (is_first && labelled)
		add_wrapped(manual, arena_format(&manual->arena, "%s:", headings->at[0]), 0, 0);
	for (size_t i = 0; i < MIN(cells.count, headings->count); i++) {
		const char *text = cells.at[i];
		int indent = i ? DESCRIPTION_INDENT : TERM_INDENT;

		if (i && labelled && *text && *headings->at[i])
			text = arena_format(&manual->arena, "%s: %s", headings->at[i], text);
		add_wrapped(manual, text, indent, indent);
	}
}

/* The length of a list item's "- " or "1. ", or 0. */
static int marker_length(const char *line)
{
	return starts_with(line, "- ") ? 2 : isdigit((u8)*line) && starts_with(line + 1, ". ") ? 3 : 0;
}

static void add_paragraph(struct manual *manual, const char *first)
{
	AUTO_BUFFER text = {0};

	buffer_add_string(&text, first);
	while (manual->rest && *manual->rest && *manual->rest != '\n' && !marker_length(manual->rest)) {
		const char *line = strsep(&manual->rest, "\n");

		buffer_add_format(&text, " %s", line + strspn(line, " "));
	}
	add_wrapped(manual, plain(manual, buffer_string(&text)), 0, (int)strspn(first, " ") + marker_length(first));
}

static void add_heading(struct manual *manual, const char *line)
{
	const char *title = plain(manual, line + strspn(line, "# "));

	add_wrapped(manual, title, 0, 0);
	buffer_add_repeated(manual->out, line[1] == '#' ? '-' : '=', MIN(text_columns(title), manual->columns));
	buffer_add_char(manual->out, '\n');
}

void manual_text_add(struct buffer *out, const char *markdown, int columns)
{
	struct manual manual = {out, columns};

	manual.rest = arena_strdup(&manual.arena, markdown);
	while (manual.rest && *manual.rest) {
		char *line = strsep(&manual.rest, "\n");

		if (*line != '|')
			manual.headings.count = 0;
		if (!*line)
			buffer_add_char(out, '\n');
		else if (*line == '#')
			add_heading(&manual, line);
		else if (starts_with(line, "!["))
			strsep(&manual.rest, "\n"); /* a picture goes, with the empty line after it */
		else if (strspn(line, " ") >= CODE_INDENT)
			add_wrapped(&manual, line, 0, 2 * CODE_INDENT);
		else if (*line != '|')
			add_paragraph(&manual, line);
		else if (!starts_with(line, "|-"))
			add_row(&manual, line);
	}
	vec_release(&manual.headings);
	arena_release(&manual.arena);
}
