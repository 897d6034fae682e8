#include "record/recorder.h"

#include "base/error.h"
#include "base/file.h"
#include "data/private.h"
#include "event/bpf-programs.h"
#include "event/host-features.h"
#include "event/live.h"
#include "event/workload.h"
#include "record/identify.h"
#include "record/scribe.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

/* A stream may be watched as it comes. In a file, names compress better in larger batches. */
#define STREAM_FLUSH_INTERVAL (100 * NS_PER_MS)
#define FILE_FLUSH_INTERVAL (400 * NS_PER_MS)
#define FLUSH_BYTES (256 * KIB)
#define MODULE_CHECK_INTERVAL (40 * NS_PER_MS)
#define HOLE_WATCH (100 * NS_PER_MS)

/* How often records are collected. Stack copies are large, and a hole in a stack cuts it until we see it. */
enum { PLAIN_PACE_MS = 50, STACK_PACE_MS = 12, HOLE_PACE_MS = 1 };

struct recorder {
	struct record_options *options;
	struct workload workload;
	struct destination destination;
	struct recording sampled, written;
	struct target target;
	struct sampler sampler;
	struct writer writer;
	struct keeper *keeper;
	struct identifier identifier;
	struct jit_watch jit;
	struct scribe scribe;
	struct live *live;
	struct summary summary;
	int signals;
	int stop_signal;
	u64 began;				/* when sampling did, on the monotonic clock; 0 before */
	struct cpu_time time_before, time_seen; /* an attached process takes its account with it when it exits */
};

static int catch_signals(void)
{
	struct sigaction hangup;
	sigset_t caught;

	/* A closed pipe and a file size limit then show as failed writes, after which the recording is still whole. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGCHLD);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&caught, SIGHUP);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

static size_t spare_descriptors(const struct sampler *sampler)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur > sampler->descriptors_needed + 16 ? limit.rlim_cur - sampler->descriptors_needed : 16;
}

static int report_write_failure(const struct recorder *recorder)
{
	const char *name = recorder->destination.stream ? "standard output" : recorder->destination.path;

	if (recorder->writer.failure == EPIPE)
		return -1;
	if (recorder->destination.temporary || recorder->destination.stream)
		return error("cannot write to %s: %s; make room, or choose another place with -o", name,
			     strerror(recorder->writer.failure));
	return error("cannot write to %s: %s; recording stopped there, and what came before is readable.\n"
		     "Make room, choose another place with -o, or write less with -z or a lower -F",
		     name, strerror(recorder->writer.failure));
}

static int highest_paranoia(const struct record_options *options)
{
	const struct target_options *target = &options->target;
	int level = options->sampling.all_kernel ? 1 : 2;

	if (!target->pids && !target->tids && !target->user &&
	    (target->all_cpus || target->cpus || !options->command[0]))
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
	if (destination_open(&recorder->destination, options->output) ||
	    sampler_init(&recorder->sampler, &options->sampling, &recorder->sampled) ||
	    target_init(&recorder->target, &options->target, recorder->workload.pid))
		return -1;
	if (recorder->target.attached && (options->events.with_cgroup || options->default_event_cgroups))
		return error("-G samples a cgroup on whole CPUs, so it cannot go with -p, -t or -u");
	if (sampler_open(&recorder->sampler, &recorder->target, &options->events, options->default_event_cgroups))
		return -1;
	transcriber_describe_events(&recorder->written, &recorder->sampled, !options->no_unwind);
	host_features_add(&recorder->written, options->arguments, options->sampling.clock);
	if (writer_start(&recorder->writer, &recorder->destination, &recorder->written,
			 (int)options->compression_level))
		return report_write_failure(recorder);
	if (!options->sampling.no_build_ids)
		recorder->keeper = keeper_new(!options->no_cache, spare_descriptors(&recorder->sampler));
	identifier_init(&recorder->identifier, &recorder->sampled, recorder->keeper, options->sampling.clock);
	recorder->identifier.copies_existing = !recorder->target.system_wide && !recorder->target.optional;

	bool embeds = recorder->keeper && !options->no_symbols;

	recorder->identifier.jit = embeds ? &recorder->jit : NULL;
	scribe_init(&recorder->scribe,
		    &(struct scribe_setup){&recorder->sampled, &recorder->writer, recorder->keeper, &recorder->jit,
					   &recorder->summary, embeds, options->all_build_ids});
	recorder->live = live_start(&recorder->sampler, identify_record, &recorder->identifier);
	return recorder->live ? 0 : -1;
}

static bool samples_workload_alone(const struct recorder *recorder)
{
	return !recorder->target.system_wide && !recorder->target.attached;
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
	scribe_check_kernel(&recorder->scribe, clock_ns(sampling->clock));
	if (!sampling->no_bpf && samples_kernel(&recorder->sampled))
		bpf_program_records(&sink);
	if (samples_workload_alone(recorder))
		proc_records_for_workload(&sink, recorder->workload.pid);
	else
		proc_records_for_target(&sink, &recorder->target, sampling->data_addresses);
	records_each (header, made.at, made.size)
		identify_record(&recorder->identifier, header, &identified);
	buffer_add(&identified, &finished, sizeof(finished));
	scribe_take_made(&recorder->scribe, &identified);
	return writer_flush(&recorder->writer) ? report_write_failure(recorder) : 0;
}

static struct cpu_time cpu_time_now(struct recorder *recorder)
{
	struct cpu_time now, *seen = &recorder->time_seen;

	if (!samples_workload_alone(recorder))
		now = target_cpu_time(&recorder->target);
	else
		now = workload_poll(&recorder->workload) ? recorder->workload.time :
							   process_cpu_time(recorder->workload.pid);
	return *seen = (struct cpu_time){MAX(seen->user, now.user), MAX(seen->kernel, now.kernel)};
}

static void start_sampling(struct recorder *recorder)
{
	recorder->time_before = cpu_time_now(recorder);
	recorder->began = clock_ns(CLOCK_MONOTONIC);
	sampler_start_sampling(&recorder->sampler);
}

static void stop_sampling(struct recorder *recorder)
{
	struct summary *summary = &recorder->summary;
	struct cpu_time before = recorder->time_before, after = recorder->began ? cpu_time_now(recorder) : before;

	summary->wall_time = recorder->began ? clock_ns(CLOCK_MONOTONIC) - recorder->began : 0;
	sampler_stop(&recorder->sampler);
	summary->cpu_time = (struct cpu_time){after.user - before.user, after.kernel - before.kernel};
}

static void write_ready(struct recorder *recorder)
{
	for (const struct record *record; !recorder->writer.failure && (record = live_next(recorder->live));) {
		scribe_take(&recorder->scribe, record);
		if (recorder->writer.pending.size >= FLUSH_BYTES)
			transcriber_flush(&recorder->scribe.transcriber);
	}
}

static bool should_stop(struct recorder *recorder)
{
	struct signalfd_siginfo info;

	while (read(recorder->signals, &info, sizeof(info)) == sizeof(info))
		if (info.ssi_signo != SIGCHLD)
			recorder->stop_signal = (int)info.ssi_signo;
	return recorder->stop_signal || workload_poll(&recorder->workload) ||
	       (recorder->target.attached && sampler_target_has_exited(&recorder->sampler));
}

static void run_until_stopped(struct recorder *recorder)
{
	struct pollfd polls[] = {{recorder->signals, POLLIN, 0}, {recorder->destination.fd, 0, 0}};
	const u64 flush_interval = recorder->destination.stream ? STREAM_FLUSH_INTERVAL : FILE_FLUSH_INTERVAL;
	u64 now = clock_ns(CLOCK_MONOTONIC), flush_at = now + flush_interval;
	u64 check_at = samples_kernel(&recorder->sampled) ? now : UINT64_MAX;
	u64 start_at = now + MIN(recorder->options->delay_ms, UINT32_MAX) * NS_PER_MS,
	    hurry_until = start_at + HOLE_WATCH;

	while (!recorder->writer.failure) {
		bool hurries = recorder->began && now < hurry_until;
		u64 pace = !recorder->sampler.sampling.stack_size ? PLAIN_PACE_MS :
			   hurries				  ? HOLE_PACE_MS :
								    STACK_PACE_MS;

		live_set_pace(recorder->live, (unsigned)pace);
		poll(polls, ARRAY_SIZE(polls),
		     (int)(recorder->began ? pace : MIN(pace, (start_at - MIN(now, start_at)) / NS_PER_MS + 1)));
		if (polls[1].revents)
			recorder->writer.failure = EPIPE;
		if ((polls[0].revents || recorder->target.attached) && should_stop(recorder))
			return;
		now = clock_ns(CLOCK_MONOTONIC);
		if (!recorder->began && now >= start_at)
			start_sampling(recorder);
		if (now >= check_at) {
			scribe_check_kernel(&recorder->scribe, clock_ns(recorder->sampler.sampling.clock));
			check_at = now + MODULE_CHECK_INTERVAL;
		}
		scribe_check_jit(&recorder->scribe, clock_ns(recorder->sampler.sampling.clock));
		live_collect(recorder->live);
		write_ready(recorder);
		if (recorder->scribe.found_hole)
			hurry_until = now + HOLE_WATCH;
		recorder->scribe.found_hole = false;
		if (now >= flush_at) {
			transcriber_flush(&recorder->scribe.transcriber);
			if (recorder->target.attached && !recorder->target.optional)
				cpu_time_now(recorder);
			flush_at = now + flush_interval;
		}
	}
}

/* A ring reports its losses with its next record, so those at the very end show only in the events' own counts. */
static void write_lost_totals(struct recorder *recorder)
{
	struct summary *summary = &recorder->summary;
	struct private_tracking_lost tracking = {sampler_lost(&recorder->sampler, NULL)};
	u64 total = 0;

	vec_each (event, &recorder->sampled.events) {
		struct lost_samples_record record = {{PERF_RECORD_LOST_SAMPLES, 0, 0},
						     sampler_lost(&recorder->sampler, *event)};

		if (record.lost)
			record_build(&recorder->writer.pending, &record, sizeof(record), NULL, *event, NULL);
		total += record.lost;
	}
	summary->lost = MAX(summary->lost, total);
	if (tracking.count > summary->lost_tracking) {
		tracking.count -= summary->lost_tracking;
		summary->lost_tracking += tracking.count;
		private_record_build(&recorder->writer.pending, &recorder->sampled, PRIVATE_TRACKING_LOST, 0, &tracking,
				     sizeof(tracking));
	}
}

static int finish_file(struct recorder *recorder)
{
	struct summary *summary = &recorder->summary;

	scribe_check_kernel(&recorder->scribe, clock_ns(recorder->sampler.sampling.clock));
	live_finish(recorder->live);
	scribe_check_jit(&recorder->scribe, clock_ns(recorder->sampler.sampling.clock));
	write_ready(recorder);
	write_lost_totals(recorder);
	scribe_finish(&recorder->scribe);
	if (writer_finish(&recorder->writer))
		return report_write_failure(recorder);
	summary->path = recorder->destination.path;
	summary->size = recorder->writer.size;
	summary->unpacked_size = recorder->writer.unpacked_size;
	summary->sampling = &recorder->sampler.sampling;
	summary->lowered_to_fit = recorder->sampler.lowered_to_fit;
	summary->kernel_denied = recorder->sampler.kernel_denied;
	summary_print(summary);
	return 0;
}

/* A full disk is no reason to kill the user's program: it runs on, unsampled. */
static void wait_for_workload(struct recorder *recorder)
{
	while (samples_workload_alone(recorder) && !should_stop(recorder))
		poll(&(struct pollfd){recorder->signals, POLLIN, 0}, 1, -1);
}

static int exit_status(const struct recorder *recorder)
{
	int status = recorder->workload.status;

	if (recorder->writer.failure)
		return recorder->writer.failure == EPIPE ? -SIGPIPE : EXIT_FAILURE;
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
		return EXIT_FAILURE;
	sampler_start_tracking(&recorder->sampler);
	if (write_what_exists(recorder))
		return EXIT_FAILURE;
	if (!recorder->options->delay_ms)
		start_sampling(recorder);

	int failure = workload_start(&recorder->workload);

	if (failure)
		return failure;
	failure = destination_publish(&recorder->destination);
	run_until_stopped(recorder);
	stop_sampling(recorder);
	if (finish_file(recorder) && recorder->writer.failure != EPIPE)
		wait_for_workload(recorder);
	workload_stop(&recorder->workload);
	return failure ? EXIT_FAILURE : exit_status(recorder);
}

int record_run(struct record_options *options)
{
	struct recorder recorder = {.options = options, .destination.fd = -1};

	if (workload_prepare(&recorder.workload, options->command, strcmp(options->output, "-") == 0))
		return EXIT_FAILURE;
	recorder.signals = catch_signals();
	jit_watch_init(&recorder.jit);

	int status = record(&recorder);

	workload_stop(&recorder.workload);
	live_free(recorder.live);
	keeper_free(recorder.keeper);
	identifier_release(&recorder.identifier);
	jit_watch_release(&recorder.jit);
	scribe_release(&recorder.scribe);
	writer_release(&recorder.writer);
	sampler_release(&recorder.sampler);
	target_release(&recorder.target);
	recording_release(&recorder.sampled);
	recording_release(&recorder.written);
	destination_close(&recorder.destination);
	cleanup_close(&recorder.signals);
	return status;
}
