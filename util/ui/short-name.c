#include "ui/short-name.h"

#include "base/text.h"
#include "ui/width.h"

#define ELLIPSIS "…"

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
