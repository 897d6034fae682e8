#include "export/escape.h"

#include "base/cursor.h"
#include "base/text.h"

void xml_add_text(struct buffer *out, const char *text)
{
	for (const char *at = text; *at; at++) {
		/* XML has no U+FFFE and U+FFFF. */
		if (*at == '\xef' && (starts_with(at, "\xef\xbf\xbe") || starts_with(at, "\xef\xbf\xbf"))) {
			buffer_add_string(out, "\xef\xbf\xbd");
			at += 2;
		} else if (*at == '<' || *at == '>' || *at == '&' || *at == '"' || *at == '\'') {
			buffer_add_string(out, "&#");
			buffer_add_decimal(out, (u8)*at, 0, ' ');
			buffer_add_char(out, ';');
		} else {
			buffer_add_char(out, *at);
		}
	}
}

void base64_add(struct buffer *out, const void *bytes, size_t size)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
	enum { PADDING = 64 };
	struct cursor in = cursor_over(bytes, size);

	while (in.left) {
		size_t taken = MIN(in.left, 3);
		u32 group = 0;

		for (int i = 0; i < 3; i++)
			group = group << 8 | cursor_u8(&in);
		for (size_t i = 0; i < 4; i++)
			buffer_add_char(out, digits[i <= taken ? group >> (18 - 6 * i) & 63 : PADDING]);
	}
}
