#include "browser/views.h"

#include "base/error.h"
#include "ui/amount.h"
#include "ui/width.h"

bool browser_has_column(const struct browser *browser, const char *name)
{
	return columns_have(&browser->profile->order, name);
}

bool browser_admits_thread(const struct browser *browser, const struct circumstance *circumstance)
{
	const struct zoom *zoom = &browser->zoom;

	return !zoom->on_thread || (circumstance->comm == zoom->thread.comm && circumstance->pid == zoom->thread.pid &&
				    circumstance->tid == zoom->thread.tid);
}

bool browser_admits(const void *context, const struct entry *entry)
{
	const struct browser *browser = context;
	const struct zoom *zoom = &browser->zoom;
	const struct dso *dso = entry->subject.site->dso;

	return browser_admits_thread(browser, entry->subject.circumstance) &&
	       (!zoom->on_dso || dso->path_id == zoom->dso->path_id) && (!zoom->on_kernel || dso->level == 'k');
}

void browser_filter(struct browser *browser)
{
	const struct histogram *histogram = &browser->histogram;
	const struct buffer *word = &browser->zoom.word;
	u64 most = browser->options->most_lines ?: UINT64_MAX;

	browser->lines.count = 0;
	vec_each (line, &histogram->lines) {
		struct symbol *symbol = (*line)->subject.site->key.symbol;

		if (browser->lines.count < most && browser_admits(browser, *line) &&
		    (!word->size || (symbol && strcasestr(symbol_name(symbol), word->at))) &&
		    percent_of(entry_period(histogram, *line), histogram->view->totals[0].period) >=
			    browser->options->percent_limit)
			vec_push(&browser->lines, *line);
	}
}

void browser_rebuild(struct browser *browser)
{
	const view_vec *views = &browser->profile->views;

	histogram_release(&browser->histogram);
	browser->histogram = (struct histogram){0};
	browser->generation++;
	if (views->count)
		histogram_build(&browser->histogram, browser->profile, &views->at[browser->view % views->count]);
	browser_filter(browser);
}

static void refresh_feed(struct browser *browser, struct feed *feed)
{
	/* Whatever writes the stream shares the terminal. */
	if (!feed->recorder)
		clearok(curscr, true);
	if (feed->finished)
		return;
	if (feed->frozen && feed->reading) {
		feed_skip(feed);
	} else if (!feed->frozen) {
		feed_refresh(feed);
		browser_rebuild(browser);
	}
	if (!feed->reading)
		screen_say(&browser->screen, "%s This is the last of it; q quits.", feed_ending(feed));
}

bool browser_take_live_key(struct browser *browser, int key)
{
	struct screen *screen = &browser->screen;
	struct feed *feed = screen->feed;

	if (key != KEY_TICK && key != 'f' && key != 'z')
		return false;
	if (!feed) {
		screen_say(screen, "The key %c is for perf top; a recording does not change.", key);
	} else if (key == KEY_TICK) {
		refresh_feed(browser, feed);
	} else if (feed->finished) {
		screen_say(screen, "%s Nothing more will come.", feed_ending(feed));
	} else if (key == 'f') {
		feed->frozen = !feed->frozen;
	} else {
		feed->zeroes = !feed->zeroes;
		screen_say(screen, feed->zeroes ? "Each refresh now starts from zero." :
						  "Counts now fade from one refresh to the next.");
	}
	return true;
}

void browser_put_title(const struct browser *browser, const char *subject)
{
	const struct feed *feed = browser->screen.feed;
	const struct view *view = browser->histogram.view;
	const struct zoom *zoom = &browser->zoom;
	u64 lost = replay_lost_samples(browser->profile->replay);
	AUTO_BUFFER text = {0};

	if (feed && (feed->finished || feed->frozen))
		buffer_add_string(&text, feed->finished ? "ENDED  " : "FROZEN  ");
	if (zoom->on_thread)
		buffer_add_format(&text, "Thread: %s  ",
				  threads_comm(&browser->profile->replay->session.threads, zoom->thread.comm));
	if (zoom->on_dso || zoom->on_kernel)
		buffer_add_format(&text, "DSO: %s  ", zoom->on_dso ? zoom->dso->short_name : "the kernel");
	if (zoom->word.size && !subject)
		buffer_add_format(&text, "Filter: %s  ", zoom->word.at);
	if (view && !subject)
		buffer_add_format(&text, "Samples: %s of event '%s', %s %s",
				  amount_text(view->total.samples, false).text, view->title,
				  view->counts_time ? "time" : "count",
				  amount_text(view->total.period, view->counts_time).text);
	else
		buffer_add_string(&text, view ? view->title : "Waiting for samples");
	if (feed)
		buffer_add_format(&text, ", %.0f/s", feed->rate);
	if (feed || lost)
		buffer_add_format(&text, ", lost: %" PRIu64, lost);

	int x = subject ? MAX(COLS - text_columns(buffer_string(&text)) - 1, COLS / 2) : 0;

	screen_put(0, 0, COLS, LOOK_BAR, "");
	if (subject)
		screen_put_name(0, 0, x - 2, LOOK_BAR, subject);
	screen_put(0, x, COLS, LOOK_BAR, buffer_string(&text));
}

/* `first` is a function to annotate before the list is shown, or NULL. */
static int browse(struct profile *profile, struct feed *feed, const struct browser_options *options,
		  struct symbol *first)
{
	struct browser browser = {.options = options,
				  .profile = profile,
				  .sources = {options->annotate.source},
				  .listing = options->annotate.text};

	browser_rebuild(&browser);
	progress_stop(&profile->replay->progress);

	int status = screen_open(&browser.screen, feed);

	if (!status) {
		status = feed ? 0 : replay_finish(profile->replay);

		AUTO_FREE char *warnings = messages_held();

		if (*warnings)
			screen_say(&browser.screen, "There are warnings about this recording; w shows them.");
		if (first)
			code_view_run(&browser, first);
		list_view_run(&browser);
		screen_close(&browser.screen);
	}
	histogram_release(&browser.histogram);
	vec_release(&browser.lines);
	buffer_release(&browser.zoom.word);
	sources_release(&browser.sources);
	return status;
}

int browse_profile(struct profile *profile, const struct browser_options *options)
{
	return browse(profile, NULL, options, NULL);
}

int browse_feed(struct feed *feed, const struct browser_options *options)
{
	return browse(&feed->profile, feed, options, NULL);
}

int browse_annotation(struct replay *replay, const struct annotate_options *options)
{
	struct profile_options settings = {.sort = "dso,symbol",
					   .graph.style = GRAPH_NONE,
					   .children = CHOICE_NO,
					   .branches = CHOICE_NO,
					   .grouping = options->grouping};
	AUTO(profile_release) struct profile profile;

	if (profile_build(&profile, &settings, replay))
		return -1;

	AUTO(hot_functions_release) struct hot_functions functions;
	AUTO_VEC hot_function_vec chosen = {0};

	progress_clear(&replay->progress);
	hot_functions_collect(&functions, replay, &profile.tally);
	if (hot_functions_choose(&functions, options->symbol, &chosen))
		return replay_finish(replay) | -1;
	return browse(&profile, NULL, &(struct browser_options){options->percent_limit, .annotate = *options},
		      hot_functions_hottest(&chosen));
}
