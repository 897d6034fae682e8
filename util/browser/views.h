/* The browser's state, and the views of it. Each view runs until the user leaves it. */
#pragma once

#include "browser/browser.h"
#include "browser/dialogs.h"
#include "profile/histogram.h"

struct zoom {
	bool on_thread, on_dso, on_kernel;
	struct circumstance thread; /* its comm, and its ids where the profile has them */
	const struct dso *dso;
	struct buffer word; /* that a function's name must contain */
};

struct browser {
	struct screen screen;
	const struct browser_options *options;
	struct profile *profile;
	size_t view;
	struct histogram histogram; /* empty while the profile has no views */
	u64 generation;		    /* changes with the histogram */
	struct zoom zoom;
	VEC(const struct entry *) lines; /* that pass the zoom */
	struct sources sources;
	struct annotation_text_options listing;
	bool shows_addresses, hides_arrows;
};

/* After a change of view. */
void browser_rebuild(struct browser *browser);
/* After a change of zoom. */
void browser_filter(struct browser *browser);
bool browser_admits_thread(const struct browser *browser, const struct circumstance *circumstance);
/* By thread and file, though not by name. Takes a struct browser. */
bool browser_admits(const void *context, const struct entry *entry);
bool browser_has_column(const struct browser *browser, const char *name);

/* Handles a tick and the keys of a live view. False for any other key. */
bool browser_take_live_key(struct browser *browser, int key);
/* The top line. */
void browser_put_title(const struct browser *browser, const char *subject);

void list_view_run(struct browser *browser);
/* Opens at the widest box of `start`. */
void flame_view_run(struct browser *browser, const struct site *start);
void code_view_run(struct browser *browser, struct symbol *symbol);
/* For an inlined function, shows the one that holds most of it. */
void code_view_run_site(struct browser *browser, const struct site *site);
