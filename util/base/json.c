#include "base/json.h"

#include "base/text.h"

void json_add_string(struct buffer *out, const char *text)
{
	AUTO_BUFFER printable = {0};

	buffer_add_printable(&printable, text);
	buffer_add_char(out, '"');
	for (const char *at = buffer_string(&printable); *at; at++) {
		if (*at == '"' || *at == '\\')
			buffer_add_char(out, '\\');
		buffer_add_char(out, *at);
	}
	buffer_add_string(out, "\",");
}

void json_close(struct buffer *out, const char *ending)
{
	out->size -= out->size && out->at[out->size - 1] == ',';
	buffer_add_string(out, ending);
}
