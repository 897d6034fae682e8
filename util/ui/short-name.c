#include "ui/short-name.h"

#include "base/text.h"

#include <stdio.h>
#include <wchar.h>

#define ELLIPSIS "…"

/* Outside a UTF-8 locale the C library knows no widths, and each character counts as one. */
static int next_columns(const char **text)
{
	size_t length = MAX(printable_length(*text), 1);
	wchar_t character;
	int columns =
		length > 1 && mbrtowc(&character, *text, length, &(mbstate_t){0}) == length ? wcwidth(character) : 1;

	*text += length;
	return columns < 0 ? 1 : columns;
}

int text_columns(const char *text)
{
	int columns = 0;

	while (*text)
		columns += next_columns(&text);
	return columns;
}

size_t text_fitting(const char *text, int columns)
{
	const char *fits = text;

	for (const char *next = text; *next && (columns -= next_columns(&next)) >= 0;)
		fits = next;
	return (size_t)(fits - text);
}

size_t text_wrapping(const char *text, int columns)
{
	size_t length = text_fitting(text, MAX(columns, 2));
	const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;

	return space ? (size_t)(space - text) + 1 : length;
}

/* The length of a bracket that is only a sign, as in "operator<<" or Rust's "->"; else 0. */
static size_t sign_length(const char *name, const char *at)
{
	const size_t word = strlen("operator");

	if (at >= name + word && starts_with(at - word, "operator"))
		return starts_with(at, "()") ?
			       2 :
			       MIN(strspn(at, "<>=-"), starts_with(at, "<=>") || starts_with(at, "<<=") ? 3U : 2U);
	return starts_with(at, "->") ? 2 : 0;
}

/* Empties the brackets that are more than `kept` deep. */
static void add_folded(struct buffer *out, const char *name, int kept)
{
	int depth = 0;

	for (const char *at = name; *at;) {
		size_t sign = sign_length(name, at);
		bool opens = !sign && (*at == '<' || *at == '('), closes = !sign && depth && (*at == '>' || *at == ')');

		depth -= closes;
		if (depth <= kept)
			buffer_add(out, at, MAX(sign, 1));
		if (opens && depth++ == kept && at[1] != ')' && at[1] != '>')
			buffer_add_string(out, ELLIPSIS);
		at += MAX(sign, 1);
	}
}

/* Drops scopes from the front until the rest fits, or none is left. */
static const char *add_without_scopes(struct buffer *out, const char *name, int columns)
{
	const char *rest = name;

	for (const char *scope;
	     *rest && text_columns(rest) > columns - (rest != name) && (scope = strstr(rest + 1, "::"));)
		rest = scope;
	if (rest != name && text_columns(rest) >= columns)
		return rest + strlen("::");
	buffer_add_string(out, rest != name ? ELLIPSIS : "");
	return rest;
}

void short_name_add(struct buffer *out, const char *name, int columns)
{
	AUTO_BUFFER folded = {0};
	const char *rest = name;

	for (int kept = 1; kept >= 0 && text_columns(rest) > columns; kept--) {
		folded.size = 0;
		add_folded(&folded, name, kept);
		rest = buffer_string(&folded);
	}
	rest = add_without_scopes(out, rest, columns);
	if (text_columns(rest) <= columns) {
		buffer_add_string(out, rest);
	} else if (columns > 0) {
		buffer_add(out, rest, text_fitting(rest, columns - 1));
		buffer_add_string(out, ELLIPSIS);
	}
}

struct amount_text amount_text(u64 amount, bool is_time)
{
	static const char *const times[] = {" ns", " us", " ms", " s"}, *const counts[] = {"", "K", "M", "G", "T", "P"};
	struct amount_text result;
	double value = (double)amount;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < (is_time ? ARRAY_SIZE(times) : ARRAY_SIZE(counts)); unit++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f%s",
		 !unit || value >= 99.95 ? 0 :
		 value >= 9.995		 ? 1 :
					   2,
		 value,
		 !amount ? "" :
		 is_time ? times[unit] :
			   counts[unit]);
	return result;
}
