#include "browser/scroller.h"

#include "browser/screen.h"

long rows_moved_by(int key, int height)
{
	switch (key) {
	case KEY_UP:
		return -1;
	case KEY_DOWN:
		return 1;
	case KEY_PPAGE:
		return -MAX(height, 1);
	case KEY_NPAGE:
	case ' ':
		return MAX(height, 1);
	case KEY_HOME:
		return -INT32_MAX;
	case KEY_END:
		return INT32_MAX;
	default:
		return 0;
	}
}

bool scroller_move(struct scroller *scroller, int key, size_t count, int height)
{
	long moved = rows_moved_by(key, height), cursor = MIN((long)scroller->cursor + moved, (long)count - 1);

	scroller->cursor = (size_t)MAX(cursor, 0);
	return moved;
}

void scroller_settle(struct scroller *scroller, size_t count, int height)
{
	size_t rows = (size_t)MAX(height, 1), cursor = MIN(scroller->cursor, count - (count > 0));

	if (cursor + 1 == scroller->top)
		scroller->top--;
	else if (cursor == scroller->top + rows)
		scroller->top++;
	else if (cursor < scroller->top || cursor > scroller->top + rows)
		scroller->top = cursor - MIN(cursor, rows / 2);
	scroller->top = MIN(scroller->top, count - MIN(count, rows));
	scroller->cursor = cursor;
}
