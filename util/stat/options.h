/* What perf stat was asked for. */
#pragma once

#include "event/event-list.h"
#include "event/target.h"

/* What gets a line of its own for each event. */
enum split { SPLIT_NONE, SPLIT_CPU, SPLIT_CORE, SPLIT_SOCKET, SPLIT_THREAD };

struct stat_options {
	char **command;
	struct target_options target;
	struct event_list events;
	unsigned detail;
	bool no_events, no_inherit, no_scale, all_user, all_kernel;
	enum split split;

	u64 runs; /* 0 for ever */
	u64 delay_ms, interval_ms, interval_count, timeout_ms;
	const char *before, *after; /* shell commands around each run */
	bool syncs;

	const char *output, *separator;
	u64 output_fd;
	bool append, json, table, summary, verbose;
	enum choice big_numbers;
};

static inline bool stat_is_for_people(const struct stat_options *options)
{
	return !options->json && !options->separator;
}
