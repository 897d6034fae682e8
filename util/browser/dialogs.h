/* Menus, questions and pages of text. */
#pragma once

#include "browser/screen.h"

/* The position of the item that was chosen, or -1. It is drawn over what is on the screen. */
int dialog_choose(struct screen *screen, const char *title, const string_vec *items);
/* For items that start with their keys. The key that was chosen or pressed, or 0. */
int dialog_choose_key(struct screen *screen, const char *title, const string_vec *items);
/* Replaces `answer`, unless the user backs out. */
bool dialog_ask(struct screen *screen, const char *question, struct buffer *answer);
/* Shows lines of printable text until a key is pressed. */
void dialog_show(struct screen *screen, const char *title, const char *text);
