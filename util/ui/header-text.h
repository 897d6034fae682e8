/* --header: what a recording says about its machine and its run. */
#pragma once

#include "data/reader.h"

void header_text_add(struct buffer *text, struct reader *reader);
