/* How much room text takes. */
#pragma once

#include "base/common.h"

/* The columns that printable UTF-8 takes on a terminal. */
int text_columns(const char *text);
/* The length of the longest start of the text that fits in `columns`. */
size_t text_fitting(const char *text, int columns);

/* The same, but ending after a space where it can. Never 0 unless the text is empty. */
size_t text_wrapping(const char *text, int columns);
