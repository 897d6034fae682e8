/* How to sample: record's options, and the attrs that follow from them. */
#pragma once

#include "base/options.h"
#include "event/event-list.h"

#include <time.h>

enum chain_source { CALL_GRAPH_NONE, CALL_GRAPH_FRAME_POINTERS, CALL_GRAPH_STACK_COPIES, CALL_GRAPH_RECORDED_CALLS };

struct sampling {
	u64 frequency;	  /* 0 for the default */
	u64 period;	  /* wins over the frequency */
	size_t ring_size; /* 0 for as much of the default as is allowed */
	clockid_t clock;
	enum chain_source call_graph;
	u64 max_kernel_chain; /* frames that the kernel collects; 0 for its limit */
	u64 stack_size;	      /* of each copy; 0 until it is settled, and when there are none */
	u64 wait_stack_size;  /* the same for waits */
	u64 branch_kinds;     /* PERF_SAMPLE_BRANCH_* */
	enum choice no_inherit;
	bool data_addresses, switches, sample_cpu, no_bpf, no_build_ids, all_user, all_kernel;
	bool off_cpu, raw, periods;
	bool user_chains, kernel_chains; /* that part alone */
	bool chose_rate;		 /* -F or -c was given */
	/* These follow from the events: see sampling_take_events(). */
	bool copies_stacks, has_tracepoints;
	int highest_paranoia; /* the kernel.perf_event_paranoid at which an ordinary user may do all this */
	bool delayed;	      /* sampling is turned on by hand, not by the workload's exec */
};

/* These take a struct sampling. */
option_setter sampling_set_frequency, sampling_set_period, sampling_set_ring_size, sampling_set_clock,
	sampling_set_call_graph, sampling_set_branches;

/* Call first, to check the events' own terms and learn what they need. */
int sampling_take_events(struct sampling *sampling, const struct event_list *events);
/* The ring that each CPU should have for this many events. */
size_t sampling_wanted_ring(const struct sampling *sampling, size_t events, size_t cpus);
/*
 * Settles the frequency and the size of stack copies that the user left open, for rings of the size that was
 * allowed. True if they had to be lowered to fit.
 */
bool sampling_fit_to_ring(struct sampling *sampling, size_t events, size_t ring_size);

/* Adds to what the event's name says. */
void sampling_fill_attr(const struct sampling *common, const struct event_spec *spec, struct perf_event_attr *attr);
/* Of the event that takes a thread's stack as it leaves the CPU, into rings of this size. */
void sampling_fill_wait_attr(const struct sampling *sampling, size_t ring_size, struct perf_event_attr *attr);
