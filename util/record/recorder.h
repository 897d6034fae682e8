/* `perf record` from start to finish. */
#pragma once

#include "event/sampling.h"
#include "event/target.h"
#include "record/rotation.h"

struct record_options {
	struct target_options target;
	struct event_list events;
	struct sampling sampling;
	const char *output;
	u64 compression_level;
	s64 delay_ms; /* below 0: until --control says so */
	const char *control;
	struct rotation_options rotation;
	bool overwrite;
	bool no_cache, all_build_ids, no_unwind, no_symbols;
	char **command;	  /* the workload; may be empty */
	char **arguments; /* our own, for the header */
};

/* What `record` and `top` both take. */
/* clang-format off */
#define SAMPLING_OPTIONS(options) \
	OPTION_STRING('p', "pid", &(options)->target.pids, "pid[,pid...]", "sample these processes"), \
	OPTION_STRING('t', "tid", &(options)->target.tids, "tid[,tid...]", "sample these threads"), \
	OPTION_STRING('u', "uid", &(options)->target.user, "user", "sample this user's processes"), \
	OPTION_FLAG('a', "all-cpus", &(options)->target.all_cpus, "sample the whole machine"), \
	OPTION_STRING('C', "cpu", &(options)->target.cpus, "list", "sample these CPUs, as in 0,2-3"), \
	OPTION_CALLBACK('e', "event", &(options)->events, "event[,event...]", \
			"what to sample (cycles, else cpu-clock)", event_list_add_option), \
	OPTION_CALLBACK(0, "pfm-events", &(options)->events, "event", \
			"events by their names in libpfm4", event_list_add_vendor_option), \
	OPTION_CALLBACK(0, "filter", &(options)->events, "condition", "for the tracepoints of the -e before this", \
			event_list_set_filter), \
	OPTION_CALLBACK('F', "freq", &(options)->sampling, "hz|max", "samples a second (4000)", sampling_set_frequency), \
	OPTION_CALLBACK('c', "count", &(options)->sampling, "n", "sample every n events instead", sampling_set_period), \
	{'g', NULL, ARGUMENT_NONE, NULL, "take call chains, unwinding each stack at once", \
	 sampling_set_call_graph, &(options)->sampling}, \
	OPTION_CALLBACK(0, "call-graph", &(options)->sampling, "dwarf[,size]|fp[,depth]|lbr", \
			"take call chains in this way", sampling_set_call_graph), \
	OPTION_CALLBACK('m', "mmap-pages", &(options)->sampling, "pages|size", "the size of each CPU's ring buffer", \
			sampling_set_ring_size)
/* clang-format on */

/* Returns the exit status, which is the workload's if all went well; or minus the signal to die of. */
int record_run(struct record_options *options);
