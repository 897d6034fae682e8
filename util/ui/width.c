#include "ui/width.h"

#include "base/text.h"

#include <wchar.h>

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
