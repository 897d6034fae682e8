/* Printable text inside other languages. */
#pragma once

#include "base/json.h"

void xml_add_text(struct buffer *out, const char *text);
void base64_add(struct buffer *out, const void *bytes, size_t size);
