/* The output of perf list. */
#pragma once

#include "base/buffer.h"
#include "event/catalogue.h"

struct list_style {
	bool json, names_only, descriptions, encodings;
};

void list_text_add(struct buffer *out, const struct catalogue *catalogue, const struct list_style *style);
