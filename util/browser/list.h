/* The list of a report's lines. list-view.c takes its keys, and list-drawing.c draws it. */
#pragma once

#include "browser/outline.h"
#include "profile/neighbours.h"

struct list {
	struct browser *browser;
	struct outline outline;
	struct position cursor, top;
	u64 followed; /* the identity of the line that the user went to; 0 to follow the hottest */
	bool hides_neighbours;
	struct neighbours neighbours;
	const struct entry *neighbours_of;
	u64 neighbours_generation;
};

static inline bool list_has_neighbours(const struct list *list)
{
	return list->browser->profile->tally.options.details & BY_STACK && browser_has_column(list->browser, "symbol");
}

/* Those of the cursor's line. */
const struct neighbours *list_neighbours(struct list *list);
/* " 12.50%  name", for the caller to free. */
char *list_neighbour_text(const struct list *list, const struct neighbour *neighbour, int columns);
int list_height(const struct list *list);
/* Takes a struct list. */
void list_draw(void *context);
