/* The source lines of a page's hottest functions. */
#pragma once

#include "export/formats.h"

/* Adds the items of the page's "sources". */
void page_source_add(struct buffer *json, const struct exported *exported);
