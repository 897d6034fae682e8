/* Names where room is short. */
#pragma once

#include "base/buffer.h"

/* Adds a function's name in at most `columns`. Type arguments, parameters and scopes go before its own name does. */
void short_name_add(struct buffer *out, const char *name, int columns);
