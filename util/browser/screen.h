/* The terminal, for the browser's views: drawing, keys, and giving it back however we end. */
#pragma once

#include "top/feed.h"

#include <curses.h>

enum { KEY_ESCAPE = 27, KEY_TICK = KEY_MAX + 1 };

enum look {
	LOOK_PLAIN,
	LOOK_FAINT,
	LOOK_BOLD,
	LOOK_BAR,
	LOOK_CURSOR,
	LOOK_NOTICE,
	LOOK_WARM,
	LOOK_HOT,
	LOOK_SOURCE,
	LOOK_BOX,
	LOOK_OTHER_BOX,
	LOOK_KERNEL_BOX,
	LOOK_GENERATED_BOX,
	LOOK_MATCHED_BOX,
	LOOKS,
};

struct screen {
	SCREEN *curses;
	FILE *keyboard;
	struct feed *feed;	  /* NULL unless it is live */
	struct buffer message;	  /* shown until the next key */
	void (*draw)(void *view); /* the last view that was shown, for drawing it again behind a dialog */
	void *view;
	bool quitting; /* every view is to close */
};

/* Call screen_close() unless it fails. */
int screen_open(struct screen *screen, struct feed *feed);
void screen_close(struct screen *screen);

/* Shows what was drawn and waits. Enter is '\n'; KEY_TICK means that the feed is due; 'q' comes while quitting. */
int screen_key(struct screen *screen);
/* Draws the view first. */
int screen_key_in(struct screen *screen, void (*draw)(void *view), void *view);
void screen_say(struct screen *screen, const char *format, ...) PRINTF(2, 3);
/* For a key that no view knows. */
void screen_say_unknown(struct screen *screen, int key);

/* Fills `width` columns with printable text, cut or padded. Returns the column after them. */
int screen_put(int y, int x, int width, enum look look, const char *text);
int screen_format(int y, int x, int width, enum look look, const char *format, ...) PRINTF(5, 6);
/* The same for a function's name, which is shortened with care. */
int screen_put_name(int y, int x, int width, enum look look, const char *name);
/* The bottom: the message if there is one, which may take several lines, or else the hints. */
void screen_put_footer(const struct screen *screen, const char *hints);

static inline enum look look_of_heat(double percent)
{
	return percent >= 5 ? LOOK_HOT : percent > 0.5 ? LOOK_WARM : LOOK_PLAIN;
}

static inline bool is_help_key(int key)
{
	return key == 'h' || key == '?' || key == KEY_F(1);
}
