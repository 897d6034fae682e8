/* A flame graph with its root at the top. In a live browser it shows the moment at which it was opened. */
#include "browser/views.h"

#include "browser/scroller.h"
#include "profile/flame.h"
#include "ui/amount.h"
#include "ui/width.h"

#include <math.h>

enum { FIRST_LINE = 1, FOOTER_LINES = 2 };

static const char keys[] = "Up Down      the caller; the heaviest callee\n"
			   "Left Right   the next function with the same caller\n"
			   "Enter        zoom into this function\n"
			   "Esc          zoom out, or go back to the list\n"
			   "a            annotate the function\n"
			   "/            mark functions whose name contains a word\n"
			   "q g          back to the list\n";

struct flame_view {
	struct browser *browser;
	struct flame flame;
	u32 cursor, zoomed;
	struct scroller depths;
	struct buffer word;
};

static u64 total_of(const struct flame_view *view, u32 node)
{
	return view->flame.nodes.at[node].total[0];
}

static double width_of(const struct flame_view *view, u32 node)
{
	return (double)total_of(view, node) * COLS / (double)total_of(view, view->zoomed);
}

static size_t depth_of(const struct flame_view *view, u32 node)
{
	size_t depth = 0;

	for (; node != FLAME_ROOT; node = flame_parent(&view->flame, node))
		depth++;
	return depth;
}

static int height(void)
{
	return MAX(LINES - FIRST_LINE - FOOTER_LINES, 1);
}

static void draw_box(const struct flame_view *view, u32 node, size_t depth, double left, double width)
{
	const struct label *label = flame_label(&view->flame, node);
	int x = (int)lround(left), columns = MAX((int)lround(left + width) - x, node == view->cursor);
	int y = FIRST_LINE + (int)depth - (int)view->depths.top;
	enum look look = node == view->cursor					   ? LOOK_CURSOR :
			 view->word.size && strcasestr(label->name, view->word.at) ? LOOK_MATCHED_BOX :
			 label->kind == CODE_KERNEL				   ? LOOK_KERNEL_BOX :
			 label->kind == CODE_GENERATED				   ? LOOK_GENERATED_BOX :
			 hash_bytes(label->name, strlen(label->name)) & 1	   ? LOOK_BOX :
										     LOOK_OTHER_BOX;

	/* The last column is left empty, to part it from the next box. */
	if (y >= FIRST_LINE && y < FIRST_LINE + height())
		screen_put_name(y, x, columns - (columns > 1), look, columns > 3 ? label->name : "");
}

static void draw_tree(const struct flame_view *view, u32 node, size_t depth, double left)
{
	draw_box(view, node, depth, left, width_of(view, node));
	if (depth + 1 >= view->depths.top + (size_t)height())
		return;
	each_child_of (child, &view->flame, node) {
		if (width_of(view, child) >= 0.5 || child == view->cursor)
			draw_tree(view, child, depth + 1, left);
		left += width_of(view, child);
	}
}

static void draw(void *context)
{
	struct flame_view *view = context;
	const struct label *label = flame_label(&view->flame, view->cursor);
	const struct view *event = view->browser->histogram.view;
	size_t depth = depth_of(view, view->zoomed);

	view->depths.cursor = depth_of(view, view->cursor);
	scroller_settle(&view->depths, SIZE_MAX, height());
	erase();
	browser_put_title(view->browser,
			  view->browser->screen.feed ? "Flame graph, as it was when opened" : "Flame graph");
	draw_tree(view, view->zoomed, depth, 0);
	for (u32 node = view->zoomed; depth; draw_box(view, node, --depth, 0, COLS))
		node = flame_parent(&view->flame, node);

	AUTO_FREE char *weights = string_format(
		"%6.2f%% (%s), self %.2f%%  %s  ", percent_of(total_of(view, view->cursor), event->totals[0].period),
		amount_text(total_of(view, view->cursor), event->counts_time).text,
		percent_of(view->flame.nodes.at[view->cursor].self[0], event->totals[0].period), label->file);

	screen_put_name(LINES - FOOTER_LINES,
			screen_put(LINES - FOOTER_LINES, 0, text_columns(weights), LOOK_PLAIN, weights), COLS,
			LOOK_BOLD, label->name);
	screen_put_footer(&view->browser->screen,
			  "? keys  arrows move  Enter zoom  Esc out  a annotate  / mark  q back");
}

/* NO_CALL if there is none. Boxes too narrow to be seen are passed over. */
static u32 next_box(const struct flame_view *view, int key)
{
	u32 found = NO_CALL, parent = flame_parent(&view->flame, view->cursor);
	bool passed = false;

	if (key == KEY_UP || (key != KEY_DOWN && view->cursor == view->zoomed))
		return key == KEY_UP ? parent : NO_CALL;
	each_child_of (child, &view->flame, key == KEY_DOWN ? view->cursor : parent) {
		bool seen = width_of(view, child) >= 0.5 && child != view->cursor;

		passed |= child == view->cursor;
		if (key == KEY_DOWN ? found == NO_CALL || total_of(view, child) > total_of(view, found) :
		    key == KEY_LEFT ? seen && !passed :
				      seen && passed && found == NO_CALL)
			found = child;
	}
	return found;
}

static void move_cursor(struct flame_view *view, int key)
{
	u32 next = next_box(view, key);

	if (next == NO_CALL) {
		screen_say(&view->browser->screen,
			   key == KEY_UP   ? "This is the root." :
			   key == KEY_DOWN ? "No sample is in a function that this one called." :
					     "Its caller has no other callee to be seen on that side.");
		return;
	}
	/* The cursor stays inside the zoom, and a box that is too narrow becomes the zoom. */
	if (key == KEY_UP && view->cursor == view->zoomed)
		view->zoomed = next;
	else if (width_of(view, view->cursor) < 1)
		view->zoomed = key == KEY_DOWN ? view->cursor : view->zoomed;
	view->cursor = next;
}

/* False to leave. */
static bool take_key(struct flame_view *view, int key)
{
	struct screen *screen = &view->browser->screen;
	const struct site *site = flame_label(&view->flame, view->cursor)->site;

	if (key == 'q' || key == 'g' || (key == KEY_ESCAPE && view->zoomed == FLAME_ROOT))
		return false;
	if (key == KEY_UP || key == KEY_DOWN || key == KEY_LEFT || key == KEY_RIGHT)
		move_cursor(view, key);
	else if (key == '\n' && view->zoomed == view->cursor)
		screen_say(screen, "This has the whole width already; Esc zooms out.");
	else if (key == '\n' || key == KEY_ESCAPE)
		view->zoomed = key == '\n' ? view->cursor : FLAME_ROOT;
	else if (key == 'a' && !site)
		screen_say(screen, "This is not a function.");
	else if (key == 'a')
		code_view_run_site(view->browser, site);
	else if ((key == 'f' || key == 'z') && screen->feed)
		screen_say(screen, "This graph is of one moment; q and then g take a new one.");
	else if (key == '/')
		dialog_ask(screen, "Mark functions whose name contains:", &view->word);
	else if (is_help_key(key))
		dialog_show(screen, "Keys", keys);
	else
		screen_say_unknown(screen, key);
	return true;
}

static void go_to_site(struct flame_view *view, const struct site *site)
{
	const struct flame *flame = &view->flame;
	u32 label = flame->label_of_site.at[table_id(&view->browser->profile->sites.table, site)] - 1;

	for (u32 node = 0; node < flame->nodes.count; node++)
		if (flame->tree.nodes.at[node].key.item == label && width_of(view, node) >= 1 &&
		    (view->cursor == FLAME_ROOT || total_of(view, node) > total_of(view, view->cursor)))
			view->cursor = node;
}

void flame_view_run(struct browser *browser, const struct site *start)
{
	struct flame_view view = {browser, {.with_threads = browser_has_column(browser, "comm")}};
	struct feed *feed = browser->screen.feed;
	bool is_zoomed = browser->zoom.on_thread || browser->zoom.on_dso || browser->zoom.on_kernel;
	bool was_frozen = feed && feed->frozen;
	u64 generation = browser->generation;

	flame_add(&view.flame, &(struct flame_source){&browser->histogram, .admits = is_zoomed ? browser_admits : NULL,
						      .context = browser});
	flame_finish(&view.flame);
	if (feed)
		feed->frozen = true;
	if (!total_of(&view, FLAME_ROOT))
		screen_say(&browser->screen, "No sample is in the zoomed file itself, so there is nothing to draw.");
	else
		go_to_site(&view, start);
	/* Thawing while a function is annotated replaces the profile under the graph. */
	while (total_of(&view, FLAME_ROOT) && generation == browser->generation) {
		int key = screen_key_in(&browser->screen, draw, &view);

		if (key == KEY_TICK ? !browser_take_live_key(browser, key) : !take_key(&view, key))
			break;
		if (feed)
			feed->frozen = true;
	}
	if (feed)
		feed->frozen = was_frozen;
	flame_release(&view.flame);
	buffer_release(&view.word);
}
