/* Writing JSON. */
#pragma once

#include "base/buffer.h"

/* With its quotes. */
void json_add_string(struct buffer *out, const char *text);

/* JSON is written with a comma after every item; this puts `ending` in the place of the last one. */
void json_close(struct buffer *out, const char *ending);

static inline void json_add_number(struct buffer *out, u64 number)
{
	buffer_add_decimal(out, number, 0, ' ');
	buffer_add_char(out, ',');
}
