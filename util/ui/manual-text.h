/* A page of Documentation/ as plain text. It knows only the Markdown that those use. */
#pragma once

#include "base/buffer.h"

void manual_text_add(struct buffer *out, const char *markdown, int columns);
