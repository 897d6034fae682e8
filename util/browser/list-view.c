#include "browser/list.h"

#include "base/error.h"
#include "browser/scroller.h"

static const char keys[] = "Up Down PgUp PgDn Home End   move\n"
			   "Enter      what can be done with this line\n"
			   "a          annotate the function\n"
			   "+          open or close one level of calls\n"
			   "e c        open or close all the calls here\n"
			   "E C        open or close the calls of every line\n"
			   "< >        go to a caller or a callee\n"
			   "b          show or hide the callers and callees\n"
			   "g          flame graph\n"
			   "d t k      zoom into the file, the thread or the kernel, and out\n"
			   "/          only functions whose name contains a word\n"
			   "Esc        undo a zoom or a filter\n"
			   "H          go to the function with the most self time\n"
			   "Tab        the next event\n"
			   "w          warnings\n"
			   "f z        in perf top: freeze; start each refresh from zero\n"
			   "q          quit\n";

static const struct entry *current_entry(const struct list *list)
{
	return list->browser->lines.at[list->cursor.line];
}

static struct outline_row current_row(struct list *list)
{
	return outline_rows(&list->outline, list->cursor.line)->at[list->cursor.row];
}

/* After the lines have changed. A live list that the user has not moved in stays at its top. */
static void find_cursor(struct list *list)
{
	const struct browser *browser = list->browser;
	size_t hottest = 0;

	list->top.line = MIN(list->top.line, browser->lines.count - (browser->lines.count > 0));
	for (size_t line = 0; line < browser->lines.count; line++) {
		if (list->followed && outline_identity(&list->outline, line) == list->followed) {
			list->cursor.line = line;
			return;
		}
		hottest = browser->lines.at[line]->self[0].period > browser->lines.at[hottest]->self[0].period ?
				  line :
				  hottest;
	}
	list->cursor = (struct position){hottest, 0};
	list->top = (struct position){0};
}

static void follow_cursor(struct list *list)
{
	list->followed = outline_identity(&list->outline, list->cursor.line);
}

static void apply_zoom(struct list *list)
{
	browser_filter(list->browser);
	list->top = (struct position){0};
	find_cursor(list);
}

static void undo_zoom(struct list *list)
{
	struct zoom *zoom = &list->browser->zoom;

	if (zoom->word.size)
		zoom->word.size = 0;
	else if (zoom->on_dso || zoom->on_kernel)
		zoom->on_dso = zoom->on_kernel = false;
	else if (zoom->on_thread)
		zoom->on_thread = false;
	else
		screen_say(&list->browser->screen, "There is no zoom or filter to undo; q quits.");
	apply_zoom(list);
}

static void toggle_zoom(struct list *list, int key)
{
	struct browser *browser = list->browser;
	struct zoom *zoom = &browser->zoom;
	bool tells_files = browser_has_column(browser, "dso") || browser_has_column(browser, "symbol"),
	     in_kernel = false;

	vec_each (line, &browser->histogram.lines)
		in_kernel |= (*line)->subject.site->dso->level == 'k';
	if (key == 't' && !(browser->profile->tally.options.details & BY_COMM)) {
		screen_say(&browser->screen,
			   "These lines do not tell threads apart; start perf with -s comm,dso,symbol.");
	} else if (key != 't' && !tells_files) {
		screen_say(&browser->screen, "These lines do not tell files apart; add dso to --sort.");
	} else if (key == 'k' && !in_kernel && !zoom->on_kernel) {
		screen_say(&browser->screen, "No sample is in the kernel.");
	} else if (key == 't') {
		zoom->on_thread = !zoom->on_thread;
		zoom->thread = *current_entry(list)->subject.circumstance;
	} else {
		zoom->on_dso = key == 'd' && !zoom->on_dso;
		zoom->on_kernel = key == 'k' && !zoom->on_kernel;
		zoom->dso = current_row(list).site->dso;
	}
	follow_cursor(list);
	apply_zoom(list);
}

static void fold(struct list *list, int key)
{
	struct screen *screen = &list->browser->screen;
	char mark = current_row(list).mark;

	if (!outline_has_graphs(&list->outline))
		screen_say(screen, "There are no call chains to show; %s with -g.",
			   screen->feed ? "start perf top" : "record and report");
	else if (key == 'E' || key == 'C')
		outline_fold_all(&list->outline, key == 'E');
	else if (mark == ' ')
		screen_say(screen, list->cursor.row ? "Nothing opens or closes at this row." :
						      "This line is below the call graph's threshold; see -g.");
	else
		outline_fold(&list->outline, list->cursor,
			     key == 'e'		       ? FOLD_ALL_OPEN :
			     key == '+' && mark == '+' ? FOLD_OPEN :
							 FOLD_CLOSED);
	follow_cursor(list);
}

static void go_to_neighbour(struct list *list, bool callee)
{
	enum { MOST_LISTED = 200 };
	struct browser *browser = list->browser;
	const neighbour_table *table = callee ? &list_neighbours(list)->callees : &list_neighbours(list)->callers;
	AUTO_VEC string_vec items = {0};

	for (size_t i = 0; i < MIN(table->count, MOST_LISTED); i++)
		vec_push(&items, list_neighbour_text(list, &table->at[i], COLS - 4));

	int chosen = items.count ? dialog_choose(&browser->screen, callee ? "Callees" : "Callers", &items) : -1;
	size_t line = 0;

	vec_each (item, &items)
		free((char *)*item);
	if (!items.count)
		screen_say(&browser->screen, callee ? "No sample is in a function that this one called." :
						      "No call chain has a caller of this function.");
	if (chosen < 0)
		return;
	while (line < browser->lines.count &&
	       browser->lines.at[line] != &browser->histogram.entries.at[table->at[chosen].key])
		line++;
	if (line == browser->lines.count)
		screen_say(&browser->screen,
			   "That function has no line here: a filter hides it, or it has no samples of its own.");
	else
		list->cursor = (struct position){line, 0};
	follow_cursor(list);
}

/* The key that does what was chosen, or 0. */
static int choose_from_menu(struct list *list)
{
	struct browser *browser = list->browser;
	const struct zoom *zoom = &browser->zoom;
	struct outline_row row = current_row(list);
	const char *comm = threads_comm(&browser->profile->replay->session.threads,
					current_entry(list)->subject.circumstance->comm);
	const struct {
		int key;
		bool offered;
		const char *action, *object;
	} choices[] = {
		{'a', row.site->key.symbol && (list->cursor.row || browser_has_column(browser, "symbol")), "Annotate ",
		 row.site->key.symbol ? symbol_name(row.site->key.symbol) : ""},
		{'+', row.mark != ' ', row.mark == '+' ? "Expand" : "Collapse", " the calls"},
		{'<', list_has_neighbours(list), "Go to a caller", ""},
		{'>', list_has_neighbours(list), "Go to a callee", ""},
		{'t', browser->profile->tally.options.details & BY_COMM,
		 zoom->on_thread ? "Zoom out of the thread " : "Zoom into the thread ", comm},
		{'d', true, zoom->on_dso ? "Zoom out of " : "Zoom into ",
		 (zoom->on_dso ? zoom->dso : row.site->dso)->short_name},
		{'g', true, "Show the flame graph", ""},
		{'q', true, "Exit", ""},
	};
	AUTO_VEC string_vec items = {0};
	AUTO_ARENA arena = {0};

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (choices[i].offered)
			vec_push(&items, arena_format(&arena, "%c  %s%s", choices[i].key, choices[i].action,
						      choices[i].object));

	return dialog_choose_key(&browser->screen, "Enter chooses, Esc goes back", &items);
}

static void move_cursor(struct list *list, long rows)
{
	if (labs(rows) == INT32_MAX)
		list->cursor = (struct position){rows < 0 ? 0 : list->browser->lines.count - 1, 0};
	else
		outline_step(&list->outline, &list->cursor, rows);
	follow_cursor(list);
}

/* The keys that need a line. */
static void take_line_key(struct list *list, int key)
{
	struct browser *browser = list->browser;
	long rows = rows_moved_by(key, list_height(list));

	if (rows)
		move_cursor(list, rows);
	else if (key == 'a' && !list->cursor.row && !browser_has_column(browser, "symbol"))
		screen_say(&browser->screen, "These lines are not functions; add symbol to --sort.");
	else if (key == 'a')
		code_view_run_site(browser, current_row(list).site);
	else if (key == 'g')
		flame_view_run(browser, current_row(list).site);
	else if (key < KEY_MIN && strchr("dtk", key))
		toggle_zoom(list, key);
	else if (key < KEY_MIN && strchr("+ecEC", key))
		fold(list, key);
	else if ((key == '<' || key == '>' || key == 'b') && !list_has_neighbours(list))
		screen_say(&browser->screen, "Callers and callees need call chains (-g), and symbol in --sort.");
	else if (key == '<' || key == '>')
		go_to_neighbour(list, key == '>');
	else if (key == 'b')
		list->hides_neighbours = !list->hides_neighbours;
	else
		screen_say_unknown(&browser->screen, key);
}

static void switch_event(struct browser *browser, bool backward)
{
	size_t count = browser->profile->views.count;

	if (count < 2) {
		screen_say(&browser->screen, "There is no other event.");
		return;
	}
	browser->view = (browser->view + (backward ? count - 1 : 1)) % count;
	browser_rebuild(browser);
}

static void show_warnings(struct browser *browser)
{
	if (browser->screen.feed)
		dsos_explain_missing_names(&browser->profile->replay->session.dsos, false);

	AUTO_FREE char *warnings = messages_held();

	if (*warnings)
		dialog_show(&browser->screen, "Warnings", warnings);
	else
		screen_say(&browser->screen, "There are no warnings.");
}

static void take_key(struct list *list, int key)
{
	struct browser *browser = list->browser;

	if (key == 'q') {
		browser->screen.quitting = true;
	} else if (is_help_key(key)) {
		dialog_show(&browser->screen, "Keys", keys);
	} else if (key == KEY_ESCAPE || key == KEY_LEFT) {
		undo_zoom(list);
	} else if (key == '\t' || key == KEY_BTAB) {
		switch_event(browser, key == KEY_BTAB);
	} else if (key == 'w') {
		show_warnings(browser);
	} else if (key == 'H') {
		list->followed = 0;
		find_cursor(list);
	} else if (key == '/' && !browser_has_column(browser, "symbol")) {
		screen_say(&browser->screen, "These lines are not functions; add symbol to --sort.");
	} else if (key == '/') {
		if (dialog_ask(&browser->screen, "Only functions whose name contains:", &browser->zoom.word))
			apply_zoom(list);
	} else if (browser->lines.count) {
		take_line_key(list, key);
	} else if (key != KEY_RESIZE) {
		screen_say(&browser->screen, "There is no line for that key to act on.");
	}
}

void list_view_run(struct browser *browser)
{
	struct list list = {browser, {browser}};

	for (u64 generation = 0; !browser->screen.quitting;) {
		if (generation != browser->generation)
			find_cursor(&list);
		generation = browser->generation;

		int key = screen_key_in(&browser->screen, list_draw, &list);

		if ((key == '\n' || key == KEY_RIGHT) && browser->lines.count)
			key = choose_from_menu(&list);
		if (key && !browser_take_live_key(browser, key))
			take_key(&list, key);
	}
	outline_release(&list.outline);
	neighbours_release(&list.neighbours);
}
