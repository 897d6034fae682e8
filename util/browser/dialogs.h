/* What the views have in common: moving through rows, menus, questions and pages of text. */
#pragma once

#include "browser/screen.h"

struct scroller {
	size_t cursor, top;
};

/* How many rows a key moves the cursor down; 0 if it is another key. Home and End move very far. */
long rows_moved_by(int key, int height);
/* False if it is not a key that moves. */
bool scroller_move(struct scroller *scroller, int key, size_t count, int height);
/* Brings the cursor into view: by a step if it is near, else to the middle. */
void scroller_settle(struct scroller *scroller, size_t count, int height);

/* The position of the item that was chosen, or -1. It is drawn over what is on the screen. */
int dialog_choose(struct screen *screen, const char *title, const string_vec *items);
/* For items that start with their keys. The key that was chosen or pressed, or 0. */
int dialog_choose_key(struct screen *screen, const char *title, const string_vec *items);
/* Replaces `answer`, unless the user backs out. */
bool dialog_ask(struct screen *screen, const char *question, struct buffer *answer);
/* Shows lines of printable text until a key is pressed. */
void dialog_show(struct screen *screen, const char *title, const char *text);
