/* How to sample: record's options, and the attrs that follow from them. */
#pragma once

#include "base/options.h"
#include "event/event-list.h"

#include <time.h>

enum call_graph { CALL_GRAPH_NONE, CALL_GRAPH_FRAME_POINTERS };

struct sampling {
	u64 frequency;	  /* 0 for the default */
	u64 period;	  /* wins over the frequency */
	size_t ring_size; /* 0 for as much of the default as is allowed */
	clockid_t clock;
	enum call_graph call_graph;
	u64 max_kernel_chain; /* frames that the kernel collects; 0 for its limit */
	enum choice no_inherit;
	bool data_addresses, switches, sample_cpu, no_bpf, no_build_ids, all_user, all_kernel;
	bool delayed; /* sampling is turned on by hand, not by the workload's exec */
};

/* These take a struct sampling. */
option_setter sampling_set_frequency, sampling_set_period, sampling_set_ring_size, sampling_set_clock,
	sampling_set_call_graph;

/* Settles the default frequency, and holds it to the kernel's limit. */
void sampling_choose_frequency(struct sampling *sampling);

/* Adds to what the event's name says. */
void sampling_fill_attr(const struct sampling *sampling, const struct event_spec *spec, struct perf_event_attr *attr);
