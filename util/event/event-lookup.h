/* From one event's name to the events that it stands for on this machine. */
#pragma once

#include "event/event-list.h"

/* HEAD[/TERMS/MODIFIERS] */
struct event_text {
	const char *head;      /* may end in modifiers of its own, after a colon */
	const char *terms;     /* NULL without slashes */
	const char *modifiers; /* with its group's */
	bool vendor_only;
};

/* Appends at least one event, in no group yet, or fails. */
int event_lookup(struct event_list *list, const struct event_text *text, event_spec_vec *found);
