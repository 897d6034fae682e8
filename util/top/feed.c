#include "top/feed.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/workers.h"
#include "event/sampler.h"
#include "event/usable-events.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#define FIRST_INTERVAL (60 * NS_PER_MS)
#define LAST_INTERVAL (300 * NS_PER_MS)
#define KEPT_SHARE 0.875

/* The recorder writes to our standard input, so that it is read like any other stream. */
static int start_recorder(struct feed *feed)
{
	struct record_options options = feed->options->record;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) || (feed->recorder = fork()) < 0)
		return error_errno("cannot start the recorder");
	if (!feed->recorder) {
		dup2(ends[1], STDOUT_FILENO);
		close(ends[0]);
		options.output = "-";
		options.no_cache = true;
		/* Now, while its warning is still heard. */
		replace_absent_cycles(&options.events, &options.sampling);
		messages_set_verbosity(VERBOSITY_QUIET);
		_exit(record_run(&options) > 0);
	}
	dup2(ends[0], STDIN_FILENO);
	close(ends[0]);
	close(ends[1]);

	struct pollfd first = {STDIN_FILENO, POLLIN, 0};

	/* If it wrote nothing, it has said why. */
	return TEMP_FAILURE_RETRY(poll(&first, 1, -1)) > 0 && first.revents & POLLIN ? 0 : -1;
}

static void poll_out_of_turn(struct feed *feed, struct pollfd polls[2], int milliseconds)
{
	pthread_mutex_unlock(&feed->turn);
	poll(polls, 2, milliseconds);
	pthread_mutex_lock(&feed->turn);
}

static bool wait_for_input(void *context, int fd)
{
	struct feed *feed = context;

	poll_out_of_turn(feed, (struct pollfd[]){{fd, POLLIN, 0}, {feed->stop_event, POLLIN, 0}}, -1);
	return !feed->stopped;
}

static void *read_stream(void *context)
{
	struct feed *feed = context;
	struct replay *replay = feed->profile.replay;

	HOLD(&feed->turn);
	for (struct replay_item item; replay_next(replay, &item);) {
		if (!item.thread || !filter_admits_moment(&replay->filter, &item.sample))
			continue;
		tally_add(&feed->incoming, replay, &item);
		feed->incoming_samples++;
		feed->incoming_in_kernel += item.sample.cpumode == PERF_RECORD_MISC_KERNEL;
	}
	feed->reading = false;
	eventfd_write(feed->end_event, 1);
	return NULL;
}

int feed_start(struct feed *feed, const struct feed_options *options)
{
	const struct target_options *target = &options->record.target;
	struct replay_options input = options->replay;

	*feed = (struct feed){options,
			      .turn = PTHREAD_MUTEX_INITIALIZER,
			      .stop_event = eventfd(0, EFD_CLOEXEC),
			      .end_event = eventfd(0, EFD_CLOEXEC),
			      .interval = FIRST_INTERVAL,
			      .zeroes = options->zeroes};
	pthread_mutex_lock(&feed->turn);
	if (!input.input.path && start_recorder(feed)) {
		if (geteuid() && !target_options_attach(target))
			notice("Your own processes need less: try perf top -p PID, or -u $USER.");
		return -1;
	}
	input.input.path = input.input.path ? input.input.path : "-";
	input.is_live = true;
	input.input.gate = (struct read_gate){wait_for_input, feed};

	struct replay *replay = replay_open(&input);

	if (!replay || profile_init(&feed->profile, &options->profile, replay))
		return -1;
	progress_stop(&replay->progress);
	feed->incoming.options = feed->profile.tally.options;
	feed->refreshed_at = clock_ns(CLOCK_MONOTONIC);
	feed->due_at = feed->refreshed_at + feed->interval;
	feed->reading = true;
	feed->reader = thread_start(read_stream, feed);
	return 0;
}

bool feed_wait(struct feed *feed, int fd)
{
	struct pollfd polls[] = {{fd, POLLIN, 0}, {feed->end_event, POLLIN, 0}};
	u64 now = clock_ns(CLOCK_MONOTONIC);
	eventfd_t count;

	poll_out_of_turn(feed, polls,
			 feed->settled ? -1 : (int)((feed->due_at - MIN(now, feed->due_at)) / NS_PER_MS + 1));
	now = clock_ns(CLOCK_MONOTONIC);
	if (polls[1].revents)
		eventfd_read(feed->end_event, &count);
	else if (feed->settled || now < feed->due_at)
		return false;
	feed->settled = feed->finished;
	/* The first rows come early, and then the pace slows to the one that was asked for. */
	if (feed->incoming.rows.count || feed->profile.views.count || now - feed->refreshed_at > NS_PER_SECOND)
		feed->interval = MIN(feed->interval * 4, feed->options->delay * NS_PER_SECOND);
	feed->due_at = now + (feed->reading ? feed->interval : LAST_INTERVAL);
	return true;
}

void feed_skip(struct feed *feed)
{
	u64 now = clock_ns(CLOCK_MONOTONIC);

	feed->rate = (double)feed->incoming_samples * NS_PER_SECOND / (double)MAX(now - feed->refreshed_at, 1);
	feed->kernel_percent = percent_of(feed->incoming_in_kernel, feed->incoming_samples);
	feed->refreshed_at = feed->incoming_samples || feed->profile.views.count ? now : feed->refreshed_at;
	feed->incoming_samples = feed->incoming_in_kernel = 0;
	tally_release(&feed->incoming);
}

void feed_refresh(struct feed *feed)
{
	struct tally *shown = &feed->profile.tally, next = {shown->options};

	feed->finished = !feed->reading;
	/* What is on the screen at the end stays there. */
	if (!feed->zeroes || (feed->finished && !feed->incoming.rows.count))
		tally_merge(&next, shown, feed->finished ? 1 : KEPT_SHARE);
	tally_merge(&next, &feed->incoming, 1);
	tally_release(shown);
	*shown = next;
	feed_skip(feed);
	profile_name(&feed->profile);
}

const char *feed_ending(const struct feed *feed)
{
	const struct target_options *target = &feed->options->record.target;

	return !feed->recorder		     ? "The stream has ended." :
	       target_options_attach(target) ? "The target has exited." :
					       "The recorder has stopped.";
}

int feed_finish(struct feed *feed)
{
	struct replay *replay = feed->profile.replay;
	bool was_cut = feed->reading;
	int status = 0, recorder_status = 0;

	feed->stopped = true;
	eventfd_write(feed->stop_event, 1);
	pthread_mutex_unlock(&feed->turn);
	if (feed->reader) {
		pthread_join(feed->reader, NULL);
		status = was_cut ? dsos_explain_missing_names(&replay->session.dsos, false) : replay_finish(replay);
	}
	tally_release(&feed->incoming);
	profile_release(&feed->profile);
	replay_free(replay);
	cleanup_close(&feed->stop_event);
	cleanup_close(&feed->end_event);
	if (feed->recorder > 0) {
		/* It holds nothing that is worth waiting for. */
		if (was_cut || !feed->reader)
			kill(feed->recorder, SIGKILL);
		waitpid(feed->recorder, &recorder_status, 0);
	}
	return WIFEXITED(recorder_status) && WEXITSTATUS(recorder_status) ? -1 : status;
}
