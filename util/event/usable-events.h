/* Fits the list of events to sample to what this machine has. */
#pragma once

#include "event/sampling.h"

int choose_default_event(struct event_list *list, const struct sampling *sampling);
/* Where cycles cannot be sampled, turns it into cpu-clock, with a warning. */
void replace_absent_cycles(struct event_list *list, const struct sampling *sampling);
/* An event of one kind of core has nowhere to run when -C names only the others. */
void drop_absent_events(struct event_list *list, const int_vec *cpus);
