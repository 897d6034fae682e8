/* The letters after an event's name, as in cycles:upp. */
#pragma once

#include "event/event-list.h"

bool are_modifiers(const char *letters);
int modifiers_apply(struct event_spec *spec, const char *modifiers);
