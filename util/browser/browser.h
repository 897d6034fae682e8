/* The terminal browser, as `report`, `annotate` and `top` start it. */
#pragma once

#include "top/feed.h"
#include "ui/annotate.h"

struct interface_choice {
	bool text, browser;
};

#define INTERFACE_OPTIONS(choice)                               \
	OPTION_FLAG(0, "stdio", &(choice)->text, "print text"), \
		OPTION_FLAG(0, "tui", &(choice)->browser, "open the browser (the default on a terminal)")

/* --tui gives text too where there is no terminal. */
static inline bool interface_is_browser(const struct interface_choice *choice)
{
	return (choice->browser || !choice->text) && output_is_terminal();
}

struct browser_options {
	double percent_limit;
	u64 most_lines; /* 0 for all */
	struct annotate_options annotate;
};

/* These two finish the replay. */
int browse_profile(struct profile *profile, const struct browser_options *options);
int browse_annotation(struct replay *replay, const struct annotate_options *options);

int browse_feed(struct feed *feed, const struct browser_options *options);
