#include "browser/list.h"

#include "ui/short-name.h"
#include "ui/width.h"

enum { HEADING_LINES = 2, MARK_WIDTH = 1, GAP = 2, LINES_MEASURED = 300, LEAST_LINES_FOR_NEIGHBOURS = 16 };

static int neighbours_height(const struct list *list)
{
	return list_has_neighbours(list) && !list->hides_neighbours && LINES >= LEAST_LINES_FOR_NEIGHBOURS ?
		       MIN(LINES / 4, 9) :
		       0;
}

int list_height(const struct list *list)
{
	return MAX(LINES - HEADING_LINES - neighbours_height(list) - 1, 1);
}

const struct neighbours *list_neighbours(struct list *list)
{
	const struct browser *browser = list->browser;
	const struct entry *entry = browser->lines.at[list->cursor.line];

	if (list->neighbours_of != entry || list->neighbours_generation != browser->generation) {
		neighbours_release(&list->neighbours);
		neighbours_find(&list->neighbours, &browser->histogram, entry);
		list->neighbours_of = entry;
		list->neighbours_generation = browser->generation;
	}
	return &list->neighbours;
}

static double share_of(const struct list *list, u64 period)
{
	return percent_of(period, list->browser->histogram.view->totals[0].period);
}

char *list_neighbour_text(const struct list *list, const struct neighbour *neighbour, int columns)
{
	AUTO_BUFFER name = {0};
	struct buffer text = {0};

	site_add_name(&name, list->browser->histogram.entries.at[neighbour->key].subject.site);
	buffer_add_format(&text, "%7.2f%%  ", share_of(list, neighbour->period));
	short_name_add(&text, buffer_string(&name), columns - (int)text.size);
	return buffer_string(&text);
}

static void draw_neighbours(struct list *list)
{
	const struct neighbours *neighbours = list_neighbours(list);
	int first = HEADING_LINES + list_height(list), width = COLS / 2;

	for (int side = 0; side < 2; side++) {
		const neighbour_table *table = side ? &neighbours->callees : &neighbours->callers;

		screen_format(first, side * width, COLS, LOOK_BAR, " %s: %zu", side ? "Callees (>)" : "Callers (<)",
			      table->count);
		for (int i = 0; i < MIN((int)table->count, neighbours_height(list) - 1); i++) {
			AUTO_FREE char *text = list_neighbour_text(list, &table->at[i], width - 1);

			screen_put(first + 1 + i, side * width, width, LOOK_PLAIN, text);
		}
	}
}

/* The last column takes what is left, and the others may not crowd it out. */
static void measure_columns(const struct list *list, int_vec *widths)
{
	const struct browser *browser = list->browser;
	const struct profile *profile = browser->profile;

	vec_each (column, &profile->shown) {
		size_t cell = profile_cell_of(profile, *column);
		int width = 0, most = (*column)->is_symbol ? COLS / 3 : MAX(COLS / 6, (int)strlen("[kernel.kallsyms]"));

		for (size_t i = 0; !column_is_weight(*column) && i < browser->lines.count; i++) {
			if (i >= LINES_MEASURED && i - list->top.line >= (size_t)LINES)
				continue;

			int needed = text_columns(browser->lines.at[i]->cells[cell]);

			width = MAX(width, needed);
		}
		if (column_is_weight(*column))
			vec_push(widths, (*column)->least_width * (int)browser->histogram.view->members);
		else
			vec_push(widths, column == vec_last(&profile->shown) ?
						 COLS :
						 MIN(MAX(width, text_columns((*column)->heading)), most));
	}
}

static void draw_weights(const struct list *list, int y, int x, const struct column *column, const struct entry *entry,
			 bool selected)
{
	const struct view *view = list->browser->histogram.view;
	int width = column->least_width;

	for (u32 member = 0; member < view->members; member++, x += width) {
		u64 weight = entry_weight(entry, column->kind, member);
		double percent = percent_of(weight, view->totals[member].period);

		if (column->kind == COLUMN_CHILDREN || column->kind == COLUMN_OVERHEAD)
			screen_format(y, x, width, selected ? LOOK_CURSOR : look_of_heat(percent), "%*.2f%%", width - 1,
				      percent);
		else
			screen_format(y, x, width, selected ? LOOK_CURSOR : LOOK_PLAIN, "%*" PRIu64, width, weight);
	}
}

static void draw_line(const struct list *list, int y, const struct entry *entry, const int_vec *widths, bool selected)
{
	const struct profile *profile = list->browser->profile;
	enum look look = selected ? LOOK_CURSOR : LOOK_PLAIN;
	int x = MARK_WIDTH;

	for (size_t i = 0; i < widths->count; x += widths->at[i++] + GAP) {
		const struct column *column = profile->shown.at[i];
		const char *cell = entry->cells[profile_cell_of(profile, column)];
		int level = column->is_symbol && !profile->options.verbose ? (int)strlen("[.] ") : 0;

		if (column_is_weight(column))
			draw_weights(list, y, x, column, entry, selected);
		else
			screen_put_name(y, screen_put(y, x, level, look, cell), widths->at[i] - level, look,
					cell + level);
	}
}

static void draw_branch(const struct list *list, int y, const struct outline_row *row, bool selected)
{
	const struct profile *profile = list->browser->profile;
	enum look look = selected ? LOOK_CURSOR : LOOK_PLAIN;
	int x = screen_format(y, MIN(2 * row->depth, COLS / 2), 1, look, "%c", row->mark);
	AUTO_BUFFER name = {0};

	if (row->period)
		screen_format(y, x, 7, selected ? look : look_of_heat(share_of(list, row->period)), "%6.2f%%",
			      share_of(list, row->period));
	site_add_name(&name, row->site);
	if (profile->options.graph.by_line) {
		buffer_add_char(&name, ' ');
		site_add_line(&name, &profile->sites, row->site);
	}
	screen_put_name(y, x + 8, COLS, look, buffer_string(&name));
}

static bool is_before(struct position a, struct position b)
{
	return a.line < b.line || (a.line == b.line && a.row < b.row);
}

/* As scroller_settle() does, without counting all the rows. */
static void settle(struct list *list)
{
	struct outline *outline = &list->outline;
	size_t rows = outline_rows(outline, list->cursor.line)->count;
	int height = list_height(list);

	list->cursor.row = MIN(list->cursor.row, rows - 1);

	struct position highest = list->cursor, middle = list->cursor;

	outline_step(outline, &highest, 1 - height);
	outline_step(outline, &middle, -height / 2);
	if (is_before(list->cursor, list->top))
		list->top = list->top.line - list->cursor.line > (size_t)height ? middle : list->cursor;
	else if (is_before(list->top, highest))
		list->top = highest.line - list->top.line > 1 ? middle : highest;
	rows = outline_rows(outline, list->top.line)->count;
	list->top.row = MIN(list->top.row, rows - 1);
}

static void draw_lines(struct list *list)
{
	const struct profile *profile = list->browser->profile;
	AUTO_VEC int_vec widths = {0};

	settle(list);
	measure_columns(list, &widths);
	for (int i = 0, x = MARK_WIDTH; i < (int)widths.count; x += widths.at[i++] + GAP)
		screen_format(1, x, widths.at[i], LOOK_BOLD, "%*s",
			      column_is_weight(profile->shown.at[i]) ? widths.at[i] : 0,
			      profile_heading(profile, profile->shown.at[i]));

	struct position at = list->top;

	for (int y = HEADING_LINES; y < HEADING_LINES + list_height(list); y++) {
		struct outline_row row = outline_rows(&list->outline, at.line)->at[at.row];
		bool selected = at.line == list->cursor.line && at.row == list->cursor.row;

		screen_format(y, 0, COLS, selected ? LOOK_CURSOR : LOOK_PLAIN, "%c", at.row ? ' ' : row.mark);
		if (at.row)
			draw_branch(list, y, &row, selected);
		else
			draw_line(list, y, list->browser->lines.at[at.line], &widths, selected);
		if (!outline_step(&list->outline, &at, 1))
			break;
	}
	if (neighbours_height(list))
		draw_neighbours(list);
}

void list_draw(void *context)
{
	struct list *list = context;
	const struct browser *browser = list->browser;

	erase();
	browser_put_title(browser, NULL);
	if (browser->lines.count)
		draw_lines(list);
	else if (browser->histogram.view)
		screen_put(HEADING_LINES, 1, COLS, LOOK_PLAIN,
			   browser->histogram.lines.count && browser->options->percent_limit <= 0 ?
				   "No line passes the filters; Esc undoes a zoom or a search." :
				   "No line passes the filters that perf was started with.");
	screen_put_footer(&browser->screen,
			  browser->screen.feed ?
				  "? keys  Enter menu  a annotate  + calls  g flame  / filter  f freeze  q quit" :
				  "? keys  Enter menu  a annotate  + calls  g flame graph  / filter  q quit");
}
