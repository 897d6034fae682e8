/* The command that is measured. It is forked first and waits, so that its events exist before it runs. */
#pragma once

#include "event/cpu-time.h"

struct workload {
	const char *name;
	pid_t pid; /* 0 when there is no command */
	int gate;  /* a socket: one byte starts it, and a failed exec answers with errno */
	bool ended;
	int status; /* as from wait() */
	struct cpu_time time;
	u64 switches; /* like `time`, with the children that it waited for */
};

/*
 * Blocks SIGCHLD, the signals that ask perf to stop, and `another` unless that is 0. Returns a signalfd for them.
 * Commands that are prepared later get them as usual.
 */
int catch_stop_signals(int another);

/* Call before changing limits or ignoring signals, which the command must not inherit. */
int workload_prepare(struct workload *workload, char **argv, bool output_to_stderr);
/* Returns 0 once the command has been executed; else the shell's exit status for that failure. */
int workload_start(struct workload *workload);
/* Collects the command if it has ended, and says whether it has. */
bool workload_poll(struct workload *workload);
/* Asks a command that is still running to end, and waits a little. One that never started just goes away. */
void workload_stop(struct workload *workload);
void workload_stop_with(struct workload *workload, int signal_number);
