/* An event's attr as text. */
#pragma once

#include "data/recording.h"

/* The fields that are not zero, as "type: 1, size: 128" when `equals` is ": ". */
void attr_text_add(struct buffer *text, const struct event *event, const char *equals);
