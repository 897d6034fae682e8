/* Moving a cursor through more rows than fit. */
#pragma once

#include "base/common.h"

struct scroller {
	size_t cursor, top;
};

/* How many rows a key moves the cursor down; 0 if it is another key. Home and End move very far. */
long rows_moved_by(int key, int height);
/* False if it is not a key that moves. */
bool scroller_move(struct scroller *scroller, int key, size_t count, int height);
/* Brings the cursor into view: by a step if it is near, else to the middle. */
void scroller_settle(struct scroller *scroller, size_t count, int height);
