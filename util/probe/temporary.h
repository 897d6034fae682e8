/* Probes that last for one run of `perf record` or `perf stat`. */
#pragma once

#include "event/event-list.h"

/* Zero-initialise, and set the events. */
struct temporary_probes {
	struct event_list *events;
	pid_t remover; /* a process that outlives us, however we end */
	int lifeline;  /* it acts when this is closed */
};

option_setter temporary_probes_add_option;

#define PROBE_OPTION(probes)                                                                                        \
	OPTION_CALLBACK(0, "probe", OPTION_TARGET(struct temporary_probes, probes), "probe",                        \
			"set a probe for this run, as an event: '[-x program | -m module] function [argument...]'", \
			temporary_probes_add_option)

/* Removes them. Their events must have been closed. */
void temporary_probes_release(struct temporary_probes *probes);
