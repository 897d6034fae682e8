#include "stat/runner.h"

#include "base/clock.h"
#include "base/error.h"
#include "event/ring.h"
#include "stat/counters.h"
#include "stat/printer.h"
#include "stat/switches.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>

#define NEVER UINT64_MAX
#define EXIT_CHECK_INTERVAL (20 * NS_PER_MS)
#define CPU_CHECK_INTERVAL (250 * NS_PER_MS)

struct runner {
	struct stat_options *options;
	struct printer printer;
	struct target target;
	struct counts counts;
	struct switches switches;
	int signals;
	int stop_signal;
	bool stops_now; /* rather than when the command has ended */
	bool failed;
	int status; /* of the last run that failed */

	/* Of the present run. */
	struct workload workload;
	struct counters counters;
	u64 began, read_at;	   /* on the monotonic clock; 0 before counting has begun */
	struct cpu_time time_read; /* at `read_at` */
};

static bool counts_command(const struct runner *runner)
{
	return !runner->target.system_wide && !runner->target.attached;
}

static u64 after_ms(u64 time, u64 ms)
{
	return ms ? time + MIN(ms, BIT(40)) * NS_PER_MS : NEVER;
}

static void wait_for_signal(struct runner *runner, u64 deadline)
{
	u64 now = clock_ns(CLOCK_MONOTONIC), left = deadline - MIN(now, deadline);
	struct timespec timeout = {(time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND)};
	struct signalfd_siginfo info;

	ppoll(&(struct pollfd){runner->signals, POLLIN, 0}, 1, deadline == NEVER ? NULL : &timeout, NULL);
	while (read(runner->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		/* The command got a Ctrl-C too, and may take its time over the first. */
		runner->stops_now = runner->stop_signal || info.ssi_signo != SIGINT || info.ssi_code != SI_KERNEL ||
				    !runner->workload.pid;
		runner->stop_signal = (int)info.ssi_signo;
	}
}

static int run_shell(struct runner *runner, const char *option, const char *command)
{
	char *argv[] = {(char *)"/bin/sh", (char *)"-c", (char *)command, NULL};
	struct workload shell;

	if (!command)
		return 0;
	if (workload_prepare(&shell, argv, false))
		return -1;

	int failure = workload_start(&shell);

	while (!failure && !workload_poll(&shell) && !runner->stop_signal)
		wait_for_signal(runner, NEVER);
	workload_stop(&shell);
	if (!failure && shell.status && !runner->stop_signal)
		return error("the command of %s failed: %s", option, command);
	return failure ? -1 : 0;
}

static bool wants_cpu_time(const struct counts *counts)
{
	vec_each (event, &counts->events)
		if (event->attr.type == TYPE_OWN_TIME && event->attr.config != TIME_ELAPSED)
			return true;
	return false;
}

static struct cpu_time cpu_time_now(const struct runner *runner)
{
	if (!wants_cpu_time(&runner->counts))
		return (struct cpu_time){0};
	return counts_command(runner) && runner->workload.ended ? runner->workload.time :
								  target_cpu_time(&runner->target);
}

static void begin_counting(struct runner *runner)
{
	runner->time_read = cpu_time_now(runner);
	runner->began = runner->read_at = clock_ns(CLOCK_MONOTONIC);
	counters_start(&runner->counters);
}

static void add_own_times(struct runner *runner, u64 elapsed)
{
	struct cpu_time before = runner->time_read, now = cpu_time_now(runner);
	const u64 times[OWN_TIMES] = {elapsed, now.user - MIN(now.user, before.user),
				      now.kernel - MIN(now.kernel, before.kernel)};
	/* An attached thread takes its account with it when it exits. */
	bool lost = runner->target.attached && wants_cpu_time(&runner->counts) && target_has_exited(&runner->target);

	vec_each (event, &runner->counts.events)
		if (event->attr.type == TYPE_OWN_TIME && (!lost || event->attr.config == TIME_ELAPSED))
			count_add(count_of(&runner->counts, event, 0),
				  (struct reading){times[event->attr.config], elapsed, elapsed});
	runner->time_read = now;
}

/* Ends a run or an interval. */
static void take_counts(struct runner *runner, u64 now)
{
	u64 elapsed = runner->began ? now - runner->read_at : 0;

	/* Counts that are printed one after another are not averaged. */
	if (runner->options->interval_ms || !runner->options->runs)
		counts_reset(&runner->counts);
	counters_read(&runner->counters);
	add_own_times(runner, elapsed);
	switches_end(&runner->switches, &runner->counts, &runner->workload, elapsed);
	if (runner->options->verbose)
		print_readings(&runner->counts);
	counts_end_run(&runner->counts, elapsed);
	runner->read_at = now;
	if (runner->options->interval_ms)
		runner->failed |=
			print_interval(&runner->printer, &runner->counts, runner->began ? now - runner->began : 0) != 0;
}

static bool has_all_intervals(const struct runner *runner)
{
	return runner->options->interval_count && runner->printer.intervals >= runner->options->interval_count;
}

/* Intervals keep to the beat that they began with, however late one is read. */
static u64 interval_end(const struct runner *runner)
{
	u64 length = after_ms(0, runner->options->interval_ms);

	return length == NEVER ? NEVER : runner->read_at + length - (runner->read_at - runner->began) % length;
}

static void take_arrived_cpus(struct runner *runner)
{
	AUTO_VEC int_vec cpus = {0};

	if (runner->target.system_wide)
		target_find_arrivals(&runner->target, &cpus);
	vec_each (cpu, &cpus)
		counters_take_cpu(&runner->counters, *cpu);
	if (cpus.count && runner->began)
		counters_start(&runner->counters);
}

static void count_until_stopped(struct runner *runner)
{
	const struct stat_options *options = runner->options;
	u64 now = clock_ns(CLOCK_MONOTONIC), begin_at = after_ms(now, options->delay_ms);

	while (!runner->failed && !has_all_intervals(runner)) {
		u64 step_at = runner->began ? interval_end(runner) : begin_at;
		u64 stop_at = runner->began ? after_ms(runner->began, options->timeout_ms) : NEVER;
		u64 check_at = runner->target.attached	  ? now + EXIT_CHECK_INTERVAL :
			       runner->target.system_wide ? now + CPU_CHECK_INTERVAL :
							    NEVER;

		wait_for_signal(runner, MIN(MIN(step_at, stop_at), check_at));
		take_arrived_cpus(runner);
		now = clock_ns(CLOCK_MONOTONIC);
		if (workload_poll(&runner->workload) || runner->stops_now || now >= stop_at ||
		    (runner->target.attached && target_has_exited(&runner->target)))
			return;
		switches_collect_orphans(&runner->switches, &runner->workload);
		if (now >= step_at && runner->began)
			take_counts(runner, now);
		else if (now >= step_at)
			begin_counting(runner);
	}
}

static int find_target(struct runner *runner)
{
	struct perf_event_attr nothing = silent_event(CLOCK_MONOTONIC);
	const struct target_options *wanted = &runner->options->target;
	/* The first open on a task is slow, and threads that started meanwhile would be missed. */
	AUTO_CLOSE UNUSED int warm = wanted->pids || wanted->tids ? perf_event_open(&nothing, 0, -1, -1, 0) : -1;

	target_release(&runner->target);
	if (target_init(&runner->target, wanted, runner->workload.pid))
		return -1;
	if (!runner->counts.options)
		return counts_init(&runner->counts, runner->options, &runner->target);
	/* There may be more threads than in the first run. */
	vec_grow_zeroed(&runner->counts.rows.of_task, runner->target.tasks.count);
	return 0;
}

/* A command that perf itself ended has not failed. */
static void end_workload(struct runner *runner)
{
	struct workload *workload = &runner->workload;
	bool ended_by_itself = workload->ended;

	if (!runner->stop_signal || runner->stop_signal == SIGPIPE)
		workload_stop(workload);
	else
		workload_stop_with(workload, runner->stop_signal);
	if (!workload->ended || !(ended_by_itself || runner->stop_signal))
		return;
	if (WIFEXITED(workload->status)) {
		runner->status = WEXITSTATUS(workload->status) ?: runner->status;
		return;
	}
	runner->status = -WTERMSIG(workload->status);
	/* Ctrl-C may reach the command before it reaches perf. */
	if (runner->status == -SIGINT)
		runner->stop_signal = SIGINT;
}

/* Returns an exit status if nothing could be counted. */
static int count_once(struct runner *runner)
{
	if (find_target(runner) || counters_open(&runner->counters, &runner->counts, &runner->target))
		return EXIT_FAILURE;
	if (counts_command(runner))
		switches_begin(&runner->switches, &runner->counts, &runner->workload);
	runner->began = 0;
	if (!runner->options->delay_ms)
		begin_counting(runner);

	int failure = workload_start(&runner->workload);

	if (failure)
		return failure;
	count_until_stopped(runner);

	u64 now = clock_ns(CLOCK_MONOTONIC);

	counters_stop(&runner->counters);
	if (counts_command(runner))
		end_workload(runner);
	/* A run that was cut short would drag the mean down. */
	if (!has_all_intervals(runner) && !runner->failed &&
	    !(runner->stop_signal && runner->options->runs > 1 && runner->counts.elapsed.count))
		take_counts(runner, now);
	if (!counts_command(runner))
		end_workload(runner);
	return 0;
}

static int run_once(struct runner *runner)
{
	const struct stat_options *options = runner->options;

	if (options->syncs)
		sync();
	if (workload_prepare(&runner->workload, options->command, false))
		return EXIT_FAILURE;

	int failure = count_once(runner);

	workload_stop(&runner->workload);
	counters_close(&runner->counters);
	return failure;
}

static void show_totals(struct runner *runner)
{
	bool has_time = counts_command(runner) && runner->workload.ended;

	if (runner->options->interval_ms && (!runner->options->summary || runner->failed))
		return;
	if (runner->options->interval_ms)
		counts_sum_intervals(&runner->counts, runner->began ? runner->read_at - runner->began : 0);
	runner->failed |=
		print_totals(&runner->printer, &runner->counts, has_time ? &runner->workload.time : NULL) != 0;
}

static int run_all(struct runner *runner)
{
	const struct stat_options *options = runner->options;
	int failure = 0;

	for (u64 run = 0; (run < options->runs || !options->runs) && !failure && !runner->failed; run++) {
		failure = run_shell(runner, "--pre", options->before) ? EXIT_FAILURE : 0;
		if (failure || runner->stop_signal)
			break;
		failure = run_once(runner);
		if (!failure && !options->runs)
			show_totals(runner);
		if (!failure && run_shell(runner, "--post", options->after))
			failure = EXIT_FAILURE;
		if (runner->stop_signal)
			break;
	}
	if (runner->counts.elapsed.count && options->runs)
		show_totals(runner);
	if (runner->counts.elapsed.count && !runner->failed)
		runner->failed = print_notes(&runner->printer, &runner->counts) != 0;
	return failure;
}

int stat_run(struct stat_options *options)
{
	struct runner runner = {options, .signals = -1};
	int status = EXIT_FAILURE;

	if (printer_open(&runner.printer, options) == 0) {
		runner.signals = catch_stop_signals(SIGPIPE);
		status = run_all(&runner);
		wait_for_signal(&runner, 0);
	}
	if (!status && runner.failed)
		status = runner.stop_signal == SIGPIPE ? -SIGPIPE : EXIT_FAILURE;
	if (!status)
		status = runner.status ?: runner.workload.ended && options->runs == 1 ? 0 : -runner.stop_signal;
	counts_release(&runner.counts);
	target_release(&runner.target);
	printer_close(&runner.printer);
	cleanup_close(&runner.signals);
	return status;
}
