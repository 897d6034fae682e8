#include "record/recorder.h"

#include "base/clock.h"
#include "base/error.h"
#include "event/bpf-programs.h"
#include "event/control.h"
#include "event/live.h"
#include "event/workload.h"
#include "record/identify.h"
#include "record/output.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

/* A stream may be watched as it comes. In a file, names compress better in larger batches. */
#define STREAM_FLUSH_INTERVAL (100 * NS_PER_MS)
#define FILE_FLUSH_INTERVAL (400 * NS_PER_MS)
#define MODULE_CHECK_INTERVAL (40 * NS_PER_MS)
/* A wait that goes on is written in parts this long, so that it shows in its place and outlives a crash. */
#define LONG_WAIT NS_PER_SECOND
#define CPU_CHECK_INTERVAL (100 * NS_PER_MS)
#define HOLE_WATCH (100 * NS_PER_MS)

/* How often records are collected. Stack copies are large, and a hole in a stack cuts it until we see it. */
enum { PLAIN_PACE_MS = 50, STACK_PACE_MS = 12, HOLE_PACE_MS = 1 };

struct recorder {
	struct record_options *options;
	struct workload workload;
	struct control control;
	struct record_output output;
	struct recording sampled;
	struct target target;
	struct sampler sampler;
	struct keeper *keeper;
	struct identifier identifier;
	struct jit_watch jit;
	struct scribe scribe;
	struct live *live;
	struct summary summary;
	int signals;
	int stop_signal;
	bool asked_to_stop, asked_to_switch;
	/* On the monotonic clock. */
	u64 began;    /* when sampling did; 0 while it is off */
	u64 start_at; /* when -D turns it on */
	u64 flush_at, check_at, cpu_check_at, hurry_until;
	struct cpu_time time_before, time_seen; /* an attached process takes its account with it when it exits */
};

static size_t spare_descriptors(const struct sampler *sampler)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur > sampler->descriptors_needed + 16 ? limit.rlim_cur - sampler->descriptors_needed : 16;
}

static int highest_paranoia(const struct record_options *options)
{
	const struct target_options *target = &options->target;
	int level = options->sampling.all_kernel ? 1 : 2;

	vec_each (spec, &options->events.specs)
		if (spec->attr.type == PERF_TYPE_TRACEPOINT)
			return -1;
	if (!target_options_attach(target) && (target->all_cpus || target->cpus || !options->command[0]))
		return 0;
	vec_each (spec, &options->events.specs)
		level = spec->chose_levels && !spec->attr.exclude_kernel ? 1 : level;
	return level;
}

static int open_everything(struct recorder *recorder)
{
	struct record_options *options = recorder->options;

	options->sampling.delayed = options->delay_ms;
	options->sampling.highest_paranoia = highest_paranoia(options);

	struct sampling sampling = options->sampling;

	/* -m then says how much is remembered, and the rings need only do their usual job. */
	if (options->overwrite)
		sampling.ring_size = 0;
	if (options->delay_ms < 0 && !options->control)
		return error("with -D -1 only --control can start sampling; add that, or give -D a time");
	if (record_output_open(&recorder->output, options) || control_open(&recorder->control, options->control) ||
	    sampler_init(&recorder->sampler, &sampling, &recorder->sampled) ||
	    target_init(&recorder->target, &options->target, recorder->workload.pid))
		return -1;
	if (recorder->target.attached && event_list_has_cgroups(&options->events))
		return error("-G samples a cgroup on whole CPUs, so it cannot go with -p, -t or -u");
	if (sampler_open(&recorder->sampler, &recorder->target, &options->events) ||
	    record_output_start(&recorder->output, &recorder->sampler, &recorder->scribe))
		return -1;
	if (!options->sampling.no_build_ids)
		recorder->keeper = keeper_new(!options->no_cache, spare_descriptors(&recorder->sampler));
	identifier_init(&recorder->identifier, &recorder->sampled, recorder->keeper, options->sampling.clock);
	recorder->identifier.copies_existing = !recorder->target.system_wide && !recorder->target.optional;

	bool embeds = recorder->keeper && !options->no_symbols;

	recorder->identifier.jit = embeds ? &recorder->jit : NULL;
	scribe_init(&recorder->scribe,
		    &(struct scribe_setup){&recorder->sampler, &recorder->output.writer, recorder->keeper,
					   &recorder->jit, &recorder->summary, embeds, options->all_build_ids});
	recorder->live = live_start(&recorder->sampler, identify_record, &recorder->identifier);
	return recorder->live ? 0 : -1;
}

static bool samples_kernel(const struct recording *recording)
{
	vec_each (event, &recording->events)
		if (!(*event)->attr.exclude_kernel)
			return true;
	return false;
}

/* Tracking is on by now, so nothing can change unseen between this and the first sample. */
static int write_what_exists(struct recorder *recorder)
{
	static const struct record_header finished = {RECORD_FINISHED_INIT, 0, sizeof(finished)};
	const struct sampling *sampling = &recorder->options->sampling;
	AUTO_BUFFER made = {0};
	AUTO_BUFFER identified = {0};
	struct record_sink sink = scribe_sink(&recorder->scribe, &made, 0);

	/* Even a user-only hardware event lands in the kernel now and then. */
	scribe_check_kernel(&recorder->scribe, sampler_now(&recorder->sampler));
	/* With an empty cache this reads the kernel's symbols, which is better done while the workload runs. */
	if (recorder->keeper && samples_kernel(&recorder->sampled))
		keeper_store(recorder->keeper, recorder->scribe.session.dsos.kernel);
	if (!sampling->no_bpf && samples_kernel(&recorder->sampled))
		bpf_program_records(&sink);
	if (sampler_starts_at_exec(&recorder->sampler))
		proc_records_for_workload(&sink, recorder->workload.pid);
	else
		proc_records_for_target(&sink, &recorder->target, sampling->data_addresses);
	records_each (header, made.at, made.size)
		identify_record(&recorder->identifier, header, &identified);
	buffer_add(&identified, &finished, sizeof(finished));
	scribe_take_made(&recorder->scribe, &identified);
	record_output_flush(&recorder->output);
	return record_output_is_broken(&recorder->output) ? record_output_complain(&recorder->output) : 0;
}

static struct cpu_time cpu_time_now(struct recorder *recorder)
{
	struct cpu_time now, *seen = &recorder->time_seen;

	if (!sampler_starts_at_exec(&recorder->sampler))
		now = target_cpu_time(&recorder->target);
	else
		now = workload_poll(&recorder->workload) ? recorder->workload.time :
							   process_cpu_time(recorder->workload.pid);
	return *seen = (struct cpu_time){MAX(seen->user, now.user), MAX(seen->kernel, now.kernel)};
}

static void write_ready(struct recorder *recorder)
{
	struct record_output *output = &recorder->output;
	size_t batch = record_output_batch(output);

	for (const struct record *record; !record_output_is_broken(output) && (record = live_next(recorder->live));) {
		scribe_take(&recorder->scribe, record);
		/* One of our own records speaks of the next, and so stays with it. */
		if (output->writer.pending.size >= batch && record->event) {
			record_output_flush(output);
			if (rotation_is_due(&output->rotation, output->writer.size, 0))
				record_output_switch(output);
		}
	}
}

static void collect(struct recorder *recorder)
{
	scribe_check_jit(&recorder->scribe, sampler_now(&recorder->sampler));
	live_collect(recorder->live);
	write_ready(recorder);
}

/* Takes all the records up to now. */
static void catch_up(struct recorder *recorder)
{
	u64 now = sampler_now(&recorder->sampler);

	live_set_pace(recorder->live, 1);
	for (collect(recorder); live_settled(recorder->live) < now && !record_output_is_broken(&recorder->output);
	     collect(recorder))
		usleep(1000);
}

static void start_sampling(struct recorder *recorder)
{
	recorder->start_at = UINT64_MAX;
	if (recorder->began)
		return;
	recorder->time_before = cpu_time_now(recorder);
	recorder->began = clock_ns(CLOCK_MONOTONIC);
	recorder->hurry_until = recorder->began + HOLE_WATCH;
	sampler_start_sampling(&recorder->sampler);
	if (recorder->sampler.waits)
		waits_begin(&recorder->scribe.waits, sampler_now(&recorder->sampler));
}

static void stop_sampling(struct recorder *recorder)
{
	struct summary *summary = &recorder->summary;

	recorder->start_at = UINT64_MAX;
	if (!recorder->began)
		return;

	struct cpu_time before = recorder->time_before, after = cpu_time_now(recorder);

	waits_end(&recorder->scribe.waits, sampler_now(&recorder->sampler));
	summary->wall_time += clock_ns(CLOCK_MONOTONIC) - recorder->began;
	sampler_stop_sampling(&recorder->sampler);
	summary->cpu_time.user += after.user - before.user;
	summary->cpu_time.kernel += after.kernel - before.kernel;
	recorder->began = 0;
}

static void switch_file(struct recorder *recorder)
{
	recorder->asked_to_switch = false;
	catch_up(recorder);
	if (record_output_is_broken(&recorder->output))
		return;
	waits_check(&recorder->scribe.waits, live_settled(recorder->live), 0);
	record_output_switch(&recorder->output);
}

static void obey(struct recorder *recorder, enum control_command command)
{
	if (command == CONTROL_ENABLE) {
		start_sampling(recorder);
		notice("Events enabled");
	} else if (command == CONTROL_DISABLE) {
		stop_sampling(recorder);
		notice("Events disabled");
	} else if (command == CONTROL_SNAPSHOT &&
		   (recorder->options->rotation.enabled || recorder->options->overwrite)) {
		switch_file(recorder);
	} else if (command == CONTROL_SNAPSHOT) {
		warning("a snapshot needs --overwrite or --switch-output");
	}
	/* That is answered once the file is whole. */
	recorder->asked_to_stop = command == CONTROL_STOP;
	if (!recorder->asked_to_stop)
		control_acknowledge(&recorder->control);
	if (command == CONTROL_DISABLE && recorder->sampler.waits) {
		catch_up(recorder);
		waits_close(&recorder->scribe.waits);
	}
}

static bool should_stop(struct recorder *recorder)
{
	struct signalfd_siginfo info;

	while (read(recorder->signals, &info, sizeof(info)) == sizeof(info))
		if (info.ssi_signo == SIGUSR2)
			recorder->asked_to_switch = true;
		else if (info.ssi_signo != SIGCHLD)
			recorder->stop_signal = (int)info.ssi_signo;
	return recorder->stop_signal || workload_poll(&recorder->workload) ||
	       (recorder->target.attached && sampler_target_has_exited(&recorder->sampler));
}

/* Sleeps until there is work. False when the recording is to end. */
static bool wait_for_work(struct recorder *recorder)
{
	enum { SIGNALS, OUTPUT, CONTROL };
	struct pollfd polls[] = {{recorder->signals, POLLIN, 0},
				 {recorder->output.destination.fd, 0, 0},
				 {recorder->control.commands, POLLIN, 0}};
	u64 now = clock_ns(CLOCK_MONOTONIC),
	    until_start = (recorder->start_at - MIN(now, recorder->start_at)) / NS_PER_MS + 1;
	u64 pace = !recorder->sampler.sampling.copies_stacks ? PLAIN_PACE_MS :
		   now < recorder->hurry_until		     ? HOLE_PACE_MS :
							       STACK_PACE_MS;

	live_set_pace(recorder->live, (unsigned)pace);
	poll(polls, ARRAY_SIZE(polls), (int)MIN(pace, until_start));
	if (polls[OUTPUT].revents)
		recorder->output.writer.failure = EPIPE;
	if (polls[CONTROL].revents)
		control_read(&recorder->control);
	for (enum control_command command; !recorder->asked_to_stop && (command = control_next(&recorder->control));)
		obey(recorder, command);
	return !recorder->asked_to_stop &&
	       !((polls[SIGNALS].revents || recorder->target.attached) && should_stop(recorder)) &&
	       !record_output_is_broken(&recorder->output);
}

static void take_arrived_cpus(struct recorder *recorder)
{
	AUTO_VEC int_vec cpus = {0};

	target_find_arrivals(&recorder->target, &cpus);
	if (!cpus.count)
		return;
	live_pause(recorder->live);
	vec_each (cpu, &cpus) {
		if (!sampler_take_cpu(&recorder->sampler, &recorder->options->events, *cpu))
			warning("CPU %d came online, but cannot be added to this recording, so its samples are "
				"missing; record again now that it is there",
				*cpu);
		else if (recorder->target.system_wide)
			warning("CPU %d came online; its first tenth of a second is missing, and what started there "
				"then may be misnamed",
				*cpu);
	}
	live_resume(recorder->live);
	sampler_start_tracking(&recorder->sampler);
	if (recorder->began)
		sampler_start_sampling(&recorder->sampler);
}

static void do_what_is_due(struct recorder *recorder, u64 now)
{
	struct record_output *output = &recorder->output;

	if (now >= recorder->start_at)
		start_sampling(recorder);
	if (now >= recorder->check_at) {
		scribe_check_kernel(&recorder->scribe, sampler_now(&recorder->sampler));
		recorder->check_at = now + MODULE_CHECK_INTERVAL;
	}
	if (now >= recorder->cpu_check_at) {
		take_arrived_cpus(recorder);
		recorder->cpu_check_at = now + CPU_CHECK_INTERVAL;
	}
	collect(recorder);
	if (record_output_is_broken(output))
		return;
	waits_check(&recorder->scribe.waits, live_settled(recorder->live), LONG_WAIT);
	if (recorder->scribe.found_hole)
		recorder->hurry_until = now + HOLE_WATCH;
	recorder->scribe.found_hole = false;
	if (now >= recorder->flush_at) {
		record_output_flush(output);
		if (recorder->target.attached && !recorder->target.optional)
			cpu_time_now(recorder);
		recorder->flush_at = now + (output->destination.stream ? STREAM_FLUSH_INTERVAL : FILE_FLUSH_INTERVAL);
	}
	if (recorder->asked_to_switch || rotation_is_due(&output->rotation, output->writer.size, now))
		switch_file(recorder);
}

static void run_until_stopped(struct recorder *recorder)
{
	s64 delay = recorder->options->delay_ms;
	u64 now = clock_ns(CLOCK_MONOTONIC);

	recorder->flush_at = now + STREAM_FLUSH_INTERVAL;
	recorder->check_at = samples_kernel(&recorder->sampled) ? now : UINT64_MAX;
	recorder->start_at = delay > 0 ? now + (u64)delay * NS_PER_MS : UINT64_MAX;
	if (delay < 0)
		notice("Events disabled");
	while (wait_for_work(recorder))
		do_what_is_due(recorder, clock_ns(CLOCK_MONOTONIC));
}

static int finish(struct recorder *recorder)
{
	struct summary *summary = &recorder->summary;

	stop_sampling(recorder);
	take_arrived_cpus(recorder);
	sampler_stop(&recorder->sampler);
	scribe_check_kernel(&recorder->scribe, sampler_now(&recorder->sampler));
	live_finish(recorder->live);
	scribe_check_jit(&recorder->scribe, sampler_now(&recorder->sampler));
	write_ready(recorder);
	if (!recorder->output.failed)
		waits_close(&recorder->scribe.waits);
	if (record_output_finish(&recorder->output))
		return -1;
	summary->sampling = &recorder->sampler.sampling;
	summary->follows_tasks = !recorder->target.system_wide;
	summary->lowered_to_fit = recorder->sampler.lowered_to_fit;
	summary->kernel_denied = recorder->sampler.kernel_denied;
	summary->waits.stacks_denied = recorder->sampler.waits && recorder->sampler.waits->attr.exclude_kernel;
	summary_print(summary);
	return 0;
}

/* A full disk is no reason to kill the user's program: it runs on, unsampled. */
static void wait_for_workload(struct recorder *recorder)
{
	while (sampler_starts_at_exec(&recorder->sampler) && !should_stop(recorder))
		poll(&(struct pollfd){recorder->signals, POLLIN, 0}, 1, -1);
}

static int failure_status(const struct recorder *recorder)
{
	return recorder->output.writer.failure == EPIPE ? -SIGPIPE : EXIT_FAILURE;
}

static int exit_status(const struct recorder *recorder)
{
	int status = recorder->workload.status;

	if (record_output_is_broken(&recorder->output))
		return failure_status(recorder);
	if (recorder->asked_to_stop)
		return EXIT_SUCCESS;
	if (recorder->workload.ended && WIFEXITED(status))
		return WEXITSTATUS(status);
	if (recorder->stop_signal)
		return -recorder->stop_signal;
	/* With a workload that only sets the duration, an early end of the target is a success. */
	return recorder->workload.ended && recorder->workload.pid ? -WTERMSIG(status) : EXIT_SUCCESS;
}

static int record(struct recorder *recorder)
{
	if (open_everything(recorder))
		return failure_status(recorder);
	sampler_start_tracking(&recorder->sampler);
	if (write_what_exists(recorder))
		return failure_status(recorder);
	if (!recorder->options->delay_ms)
		start_sampling(recorder);

	int failure = workload_start(&recorder->workload);

	if (failure)
		return failure;
	failure = record_output_publish(&recorder->output);
	run_until_stopped(recorder);

	bool unwritten = finish(recorder) && recorder->output.writer.failure != EPIPE;

	if (recorder->asked_to_stop)
		control_acknowledge(&recorder->control);
	else if (unwritten)
		wait_for_workload(recorder);
	workload_stop(&recorder->workload);
	return failure ? EXIT_FAILURE : exit_status(recorder);
}

int record_run(struct record_options *options)
{
	struct recorder recorder = {.options = options, .control = {-1, -1}, .output.destination.fd = -1};

	if (workload_prepare(&recorder.workload, options->command, strcmp(options->output, "-") == 0))
		return EXIT_FAILURE;
	/* A closed pipe then shows as a failed write, after which the recording is still whole. */
	signal(SIGPIPE, SIG_IGN);
	recorder.signals = catch_stop_signals(options->rotation.enabled || options->overwrite ? SIGUSR2 : 0);
	jit_watch_init(&recorder.jit);

	int status = record(&recorder);

	workload_stop(&recorder.workload);
	live_free(recorder.live);
	keeper_free(recorder.keeper);
	identifier_release(&recorder.identifier);
	jit_watch_release(&recorder.jit);
	scribe_release(&recorder.scribe);
	record_output_release(&recorder.output);
	sampler_release(&recorder.sampler);
	target_release(&recorder.target);
	recording_release(&recorder.sampled);
	control_release(&recorder.control);
	cleanup_close(&recorder.signals);
	return status;
}
