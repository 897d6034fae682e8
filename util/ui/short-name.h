/* Names and amounts where room is short. */
#pragma once

#include "base/buffer.h"

/* The columns that printable UTF-8 takes on a terminal. */
int text_columns(const char *text);
/* The length of the longest start of the text that fits in `columns`. */
size_t text_fitting(const char *text, int columns);

/* The same, but ending after a space where it can. Never 0 unless the text is empty. */
size_t text_wrapping(const char *text, int columns);

/* Adds a function's name in at most `columns`. Type arguments, parameters and scopes go before its own name does. */
void short_name_add(struct buffer *out, const char *name, int columns);

struct amount_text {
	char text[32];
};

/* "1.25 s" and "310 ms" for nanoseconds, else "12.5M". */
struct amount_text amount_text(u64 amount, bool is_time);
