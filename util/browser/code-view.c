/* One function's source and instructions. */
#include "browser/views.h"

#include "base/sort.h"
#include "browser/scroller.h"
#include "ui/short-name.h"

enum { FIRST_LINE = 1, ARROW_WIDTH = 3 };

#define NO_ROW SIZE_MAX

static const char keys[] = "Up Down PgUp PgDn Home End   move\n"
			   "H            the hottest instruction or line\n"
			   "Tab          the next hottest; Shift-Tab goes back\n"
			   "Enter        follow a jump or a call\n"
			   "Esc q        go back\n"
			   "s            show or hide the source\n"
			   "l            the source alone, by line\n"
			   "o            offsets or addresses\n"
			   "t            percentages, periods or numbers of samples\n"
			   "j            show or hide jump arrows\n"
			   "/ n          search; search again\n"
			   "f z          in perf top: freeze; start each refresh from zero\n";

struct code_view {
	struct browser *browser;
	struct symbol *symbol;
	struct annotation annotation;
	annotation_row_vec rows;
	struct buffer text, word;
	struct scroller scroller;
	bool moved; /* by the user, so that a refresh leaves the cursor alone */
};

static const char *row_text(const struct code_view *view, size_t row)
{
	return view->text.at + view->rows.at[row].text;
}

static void gather_samples(const struct browser *browser, struct hot_function *function)
{
	const struct tally *tally = &browser->profile->tally;
	const struct frame *frames = browser->profile->replay->frames.table.at;

	vec_each (row, &tally->rows)
		if (frames[row->key.frame].symbol == function->key &&
		    browser_admits_thread(browser, &tally->circumstances.at[row->key.circumstance].key))
			hot_function_add(function, tally, row, frames[row->key.frame].address);
}

/* NULL, or why it cannot be done. */
static const char *build(struct code_view *view)
{
	struct browser *browser = view->browser;
	const struct annotation_text_options *listing = &browser->listing;
	struct hot_function function = {view->symbol};

	if (!browser->histogram.view)
		return "its samples have faded away";
	gather_samples(browser, &function);
	annotation_release(&view->annotation);

	const char *problem = annotation_build(
		&view->annotation,
		&(struct annotation_request){&function, browser->histogram.view,
					     listing->by_line ? NULL : &browser->options->annotate.disassembler,
					     &browser->sources});

	vec_release(&function.spots);
	view->rows.count = view->text.size = 0;
	if (problem)
		return problem;
	if (listing->by_line && !view->annotation.declaration.place.file)
		return "it has no source lines; build it with -g, or install its debug package";
	annotation_rows_add(&view->rows, &view->text, &view->annotation, listing);
	for (char *end = buffer_string(&view->text); (end = strchr(end, '\n'));)
		*end++ = '\0';
	return view->rows.count ? NULL : "it has no instructions";
}

struct ranked_row {
	u64 rank;
	size_t row;
};

/* Goes `steps` down the ranking from the cursor's row; or to the hottest, for 0 or from a row with no samples. */
static bool go_to_hot_row(struct code_view *view, int steps)
{
	AUTO_VEC VEC(struct ranked_row) ranking = {0};
	size_t next = 0;

	for (size_t row = 0; row < view->rows.count; row++)
		if (view->rows.at[row].weights && view->rows.at[row].weights[0].samples)
			vec_push(&ranking, {~view->rows.at[row].weights[0].period, row});
	if (!ranking.count)
		return false;
	vec_sort_by_key(&ranking);
	for (size_t i = 0; steps && i < ranking.count; i++)
		next = ranking.at[i].row == view->scroller.cursor ?
			       (i + ranking.count + (size_t)steps) % ranking.count :
			       next;
	view->scroller.cursor = ranking.at[next].row;
	return true;
}

static size_t row_at(const struct code_view *view, u64 shown_address)
{
	for (size_t row = 0; row < view->rows.count; row++) {
		const struct annotated *annotated = view->rows.at[row].annotated;

		if (annotated && shown_address - annotated->instruction.shown_address < annotated->instruction.size)
			return row;
	}
	return NO_ROW;
}

static int draw_weights(const struct code_view *view, int y, const struct weight *weights, bool selected)
{
	const struct annotation_text_options *listing = &view->browser->listing;
	int x = 0, width = listing->show_period ? 13 : 8;

	for (u32 member = 0; member < view->browser->histogram.view->members; member++, x += width) {
		double percent =
			weights ? percent_of(weights[member].period, view->annotation.totals[member].period) : 0;
		enum look look = selected ? LOOK_CURSOR : look_of_heat(percent);

		if (!weights || !weights[member].samples)
			continue;
		if (listing->show_period || listing->show_samples)
			screen_format(y, x, width, look, "%*" PRIu64, width - 1,
				      listing->show_period ? weights[member].period : weights[member].samples);
		else
			screen_format(y, x, width, look, "%7.2f", percent);
	}
	return screen_put(y, x, 1, selected ? LOOK_CURSOR : LOOK_FAINT, "│");
}

static const char *arrow_at(size_t row, size_t from, size_t to)
{
	if (to == NO_ROW || row < MIN(from, to) || row > MAX(from, to))
		return "";
	if (row == to)
		return to < from ? "┌─→" : "└─→";
	return row != from ? "│" : to < from ? "└──" : "┌──";
}

static void draw_row(const struct code_view *view, int y, size_t row, size_t jump_row)
{
	const struct annotation_row *shown = &view->rows.at[row];
	const struct code *code = &view->annotation.code;
	const struct code_target *target = annotated_branch(shown->annotated);
	bool selected = row == view->scroller.cursor, addresses = view->browser->shows_addresses;
	double percent = shown->weights ? percent_of(shown->weights[0].period, view->annotation.totals[0].period) : 0;
	enum look look = selected					    ? LOOK_CURSOR :
			 shown->annotated || view->browser->listing.by_line ? look_of_heat(percent) :
									      LOOK_SOURCE;

	screen_put(y, 0, COLS, selected ? look : LOOK_PLAIN, "");

	int x = draw_weights(view, y, shown->weights, selected);

	if (!view->browser->listing.by_line)
		x = screen_put(y, x, ARROW_WIDTH, selected ? look : LOOK_BOLD,
			       arrow_at(row, view->scroller.cursor, jump_row));
	if (shown->annotated) {
		u64 address = shown->annotated->instruction.shown_address, base = addresses ? 0 : code->shown_start;
		int width = snprintf(NULL, 0, "%" PRIx64, code->shown_start + code->bytes.size - base) + 1;

		x = screen_format(y, x, width + 2, selected ? look : LOOK_FAINT, "%*" PRIx64 ":", width,
				  address - base);
		x = screen_put(y, x, 2, look, annotation_arrow(&view->annotation, shown->annotated));
	}

	const char *text = row_text(view, row),
		   *operand = target && !addresses ? annotated_operand(shown->annotated, text) : NULL;

	/* With offsets, a target is its offset or its name alone. */
	if (operand && annotation_holds(&view->annotation, target))
		screen_format(y, x, COLS, look, "%.*s %" PRIx64, (int)(operand - text), text,
			      target->shown_address - code->shown_start);
	else if (operand && target->name && !target->offset)
		screen_put_name(y, screen_put(y, x, (int)(operand - text) + 1, look, text), COLS, look, target->name);
	else
		screen_put(y, x, COLS, look, text);
}

static int height(void)
{
	return MAX(LINES - FIRST_LINE - 1, 1);
}

static void draw(void *context)
{
	struct code_view *view = context;

	scroller_settle(&view->scroller, view->rows.count, height());

	const struct code_target *target = annotated_branch(view->rows.at[view->scroller.cursor].annotated);
	size_t jump_row = target && annotation_holds(&view->annotation, target) && !view->browser->hides_arrows ?
				  row_at(view, target->shown_address) :
				  NO_ROW;
	AUTO_BUFFER title = {0};

	short_name_add(&title, symbol_name(view->symbol), COLS / 3);
	buffer_add_format(
		&title, "  %s  %.2f%%", view->symbol->dso->short_name,
		percent_of(view->annotation.totals[0].period, view->browser->histogram.view->totals[0].period));
	erase();
	browser_put_title(view->browser, buffer_string(&title));
	for (size_t i = 0; i < (size_t)height() && view->scroller.top + i < view->rows.count; i++)
		draw_row(view, FIRST_LINE + (int)i, view->scroller.top + i, jump_row);
	screen_put_footer(&view->browser->screen,
			  "? keys  H hottest  Tab next  Enter follow  s source  l by line  / search  q back");
}

/* Keeps the cursor on its instruction. False if the listing is gone. */
static bool rebuild(struct code_view *view)
{
	const struct annotated *annotated = NULL;

	for (size_t row = view->scroller.cursor; !annotated && row < view->rows.count; row++)
		annotated = view->rows.at[row].annotated;

	u64 address = annotated ? annotated->instruction.shown_address : 0;
	size_t count = view->rows.count;
	const char *problem = build(view);

	if (problem) {
		screen_say(&view->browser->screen, "Cannot annotate %.60s: %s.", symbol_name(view->symbol), problem);
		return false;
	}
	if (view->moved && count == view->rows.count)
		return true;
	view->scroller.cursor = annotated && view->moved ? row_at(view, address) : NO_ROW;
	if (view->scroller.cursor == NO_ROW && !go_to_hot_row(view, 0))
		view->scroller.cursor = 0;
	return true;
}

static bool toggle_source(struct code_view *view, bool by_line)
{
	struct annotation_text_options *listing = &view->browser->listing;
	bool *flag = by_line ? &listing->by_line : &listing->hide_source;

	if (!by_line && listing->by_line) {
		screen_say(&view->browser->screen, "This is the source alone; l brings the instructions back.");
		return true;
	}
	if (!dso_has_lines(view->symbol->dso) || (by_line && !view->annotation.declaration.place.file)) {
		screen_say(&view->browser->screen,
			   "This function has no source lines; build %s with -g, or install its debug package.",
			   view->symbol->dso->short_name);
		return true;
	}
	*flag = !*flag;
	return rebuild(view) || (*flag = !*flag, rebuild(view));
}

static bool follow(struct code_view *view)
{
	struct screen *screen = &view->browser->screen;
	const struct code_target *target = annotated_branch(view->rows.at[view->scroller.cursor].annotated);
	size_t row =
		target && annotation_holds(&view->annotation, target) ? row_at(view, target->shown_address) : NO_ROW;

	if (row != NO_ROW) {
		view->scroller.cursor = row;
	} else if (!target) {
		screen_say(screen, "Enter follows a direct jump or call, and this row is neither.");
	} else if (!target->function) {
		screen_say(screen, "%s is outside this module; look for it in the list.",
			   target->name ? target->name : "The target");
	} else {
		code_view_run(view->browser, target->function);
		return rebuild(view);
	}
	return true;
}

static void search(struct code_view *view)
{
	for (size_t i = 1; view->word.size && i <= view->rows.count; i++) {
		size_t row = (view->scroller.cursor + i) % view->rows.count;

		if (strcasestr(row_text(view, row), view->word.at)) {
			view->scroller.cursor = row;
			return;
		}
	}
	if (view->word.size)
		screen_say(&view->browser->screen, "No row contains '%s'.", view->word.at);
	else
		screen_say(&view->browser->screen, "There is nothing to search for yet; / asks for it.");
}

static void take_plain_key(struct code_view *view, int key)
{
	struct browser *browser = view->browser;
	struct screen *screen = &browser->screen;

	if (key == 'H' || key == '\t' || key == KEY_BTAB) {
		if (!go_to_hot_row(view, key == 'H' ? 0 : key == '\t' ? 1 : -1))
			screen_say(screen, "No sample is in this function itself.");
	} else if ((key == 'o' || key == 'j') && browser->listing.by_line) {
		screen_say(screen, "That key is for instructions; l brings them back.");
	} else if (key == 'o') {
		browser->shows_addresses = !browser->shows_addresses;
	} else if (key == 'j') {
		browser->hides_arrows = !browser->hides_arrows;
	} else if (key == 't') {
		bool had_periods = browser->listing.show_period;

		browser->listing.show_period = !had_periods && !browser->listing.show_samples;
		browser->listing.show_samples = had_periods;
	} else if (key == 'n' || key == '/') {
		if (key == 'n' || dialog_ask(screen, "Search for:", &view->word))
			search(view);
	} else if (is_help_key(key)) {
		dialog_show(screen, "Keys", keys);
	} else if (!scroller_move(&view->scroller, key, view->rows.count, height())) {
		screen_say_unknown(screen, key);
	}
}

/* False to leave. */
static bool take_key(struct code_view *view, int key)
{
	u64 generation = view->browser->generation;

	if (browser_take_live_key(view->browser, key))
		return generation == view->browser->generation || rebuild(view);
	view->moved |= key != KEY_RESIZE;
	if (key == 'q' || key == KEY_ESCAPE || key == KEY_LEFT)
		return false;
	if (key == '\n' || key == KEY_RIGHT)
		return follow(view);
	if (key == 's' || key == 'l')
		return toggle_source(view, key == 'l');
	take_plain_key(view, key);
	return true;
}

static void explain_source(struct code_view *view)
{
	vec_each (source, &view->annotation.used_sources) {
		AUTO_FREE char *explanation = source_explanation(*source, view->symbol->dso);

		if (explanation && !view->browser->screen.message.size)
			screen_say(&view->browser->screen, "%s.", explanation);
	}
}

void code_view_run(struct browser *browser, struct symbol *symbol)
{
	struct code_view view = {browser, symbol};
	bool open = rebuild(&view);

	/* The view by line may not suit this function, though it did the last one. */
	if (!open && browser->listing.by_line) {
		browser->listing.by_line = false;
		open = rebuild(&view);
	}
	if (open)
		explain_source(&view);
	while (open)
		open = take_key(&view, screen_key_in(&browser->screen, draw, &view));
	annotation_release(&view.annotation);
	vec_release(&view.rows);
	buffer_release(&view.text);
	buffer_release(&view.word);
}

/* The function whose code a site is. That of an inlined function, or of one compiled again, is in several. */
static struct symbol *holder_of(const struct profile *profile, const struct site *site)
{
	const struct frame *frames = profile->replay->frames.table.at;
	AUTO_TABLE TABLE(struct {
		struct symbol *key;
		u64 period;
	}) holders = {0};
	AUTO_VEC u64_vec periods = {0}; /* by frame */
	struct symbol *heaviest = NULL;
	u64 most = 0;

	vec_grow_zeroed(&periods, profile->sites.frame_start.count - 1);
	vec_each (row, &profile->tally.rows)
		periods.at[row->key.frame] += row->weight.period;
	for (u32 frame = 0; frame < periods.count; frame++)
		each_site_of (id, &profile->sites, frame)
			if (profile->sites.table.at[*id].function == site->function)
				table_get(&holders, frames[frame].symbol)->period += periods.at[frame] + 1;
	vec_each (holder, &holders) {
		heaviest = holder->period > most ? holder->key : heaviest;
		most = MAX(most, holder->period);
	}
	return heaviest;
}

void code_view_run_site(struct browser *browser, const struct site *site)
{
	struct symbol *symbol = site->key.symbol && (site->key.symbol->inlined || site->dso->jit) ?
					holder_of(browser->profile, site) :
					site->key.symbol;

	if (symbol && site->dso->kind != DSO_UNKNOWN)
		code_view_run(browser, symbol);
	else
		screen_say(&browser->screen, "No function is known at this address%s%s.",
			   site->dso->problem ? ": " : "", site->dso->problem ? site->dso->problem : "");
}
