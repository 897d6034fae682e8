#include "browser/dialogs.h"

#include "base/text.h"
#include "browser/scroller.h"
#include "ui/width.h"

enum box_kind { BOX_OF_TEXT, BOX_OF_CHOICES, BOX_OF_KEYS };

static int run_box(struct screen *screen, const char *title, const string_vec *items, enum box_kind kind)
{
	const bool chooses = kind != BOX_OF_TEXT;
	struct scroller scroller = {0};
	int needed = text_columns(title);

	vec_each (item, items)
		needed = MAX(needed, text_columns(*item));
	for (;;) {
		int width = MIN(needed + 4, COLS), height = MIN((int)items->count, MAX(LINES - 4, 1));
		int x = (COLS - width) / 2, y = MAX(LINES - height - 2, 0) / 2;

		scroller_settle(&scroller, items->count, height);
		screen->draw(screen->view);
		screen_format(y, x, width, LOOK_BAR, "  %s", title);
		for (size_t i = scroller.top; i < scroller.top + (size_t)height; i++) {
			enum look look = chooses && i == scroller.cursor ? LOOK_CURSOR : LOOK_PLAIN;

			screen_put(++y, x, 1, LOOK_BAR, "");
			screen_put(y, x + 1, width - 2, look, "");
			screen_put_name(y, x + 2, width - 4, look, items->at[i]);
			screen_put(y, x + width - 1, 1, LOOK_BAR, "");
		}
		screen_put(y + 1, x, width, LOOK_BAR, scroller.top + (size_t)height < items->count ? "  ↓ more" : "");

		int key = screen_key(screen);

		for (size_t i = 0; kind == BOX_OF_KEYS && i < items->count; i++)
			if (key == items->at[i][0] && key != 'q')
				return (int)i;
		if (!chooses)
			scroller.cursor =
				rows_moved_by(key, height) > 0 ? scroller.top + (size_t)height - 1 : scroller.top;
		if (key == KEY_TICK || key == KEY_RESIZE || scroller_move(&scroller, key, items->count, height))
			continue;
		return key == '\n' || key == KEY_RIGHT ? (int)scroller.cursor : -1;
	}
}

int dialog_choose(struct screen *screen, const char *title, const string_vec *items)
{
	return run_box(screen, title, items, BOX_OF_CHOICES);
}

int dialog_choose_key(struct screen *screen, const char *title, const string_vec *items)
{
	int chosen = run_box(screen, title, items, BOX_OF_KEYS);

	return chosen < 0 ? 0 : items->at[chosen][0];
}

void dialog_show(struct screen *screen, const char *title, const char *text)
{
	AUTO_VEC string_vec lines = {0};
	AUTO_FREE char *copy = string_copy(text);
	AUTO_ARENA arena = {0};

	for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
		do {
			size_t length = text_wrapping(line, COLS - 5);

			vec_push(&lines, arena_copy(&arena, line, length));
			line += length;
		} while (*line);
	}
	run_box(screen, title, &lines, BOX_OF_TEXT);
}

bool dialog_ask(struct screen *screen, const char *question, struct buffer *answer)
{
	AUTO_BUFFER typed = {0};

	for (;;) {
		screen->draw(screen->view);
		screen_format(LINES - 1, 0, COLS, LOOK_NOTICE, "%s %s_", question, buffer_string(&typed));

		int key = screen_key(screen);

		if (key == KEY_ESCAPE || screen->quitting)
			return false;
		if (key == '\n')
			break;
		if (key == KEY_BACKSPACE || key == '\b' || key == 0x7f)
			while (typed.size && (typed.at[--typed.size] & 0xc0) == 0x80)
				;
		else if (key >= ' ' && key <= UINT8_MAX)
			buffer_add_char(&typed, (char)key);
	}
	answer->size = 0;
	buffer_add_printable(answer, buffer_string(&typed));
	buffer_string(answer);
	return true;
}
