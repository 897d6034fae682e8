#include "top/top-text.h"

#include "base/error.h"

#include <sys/ioctl.h>

enum { USUAL_LINES = 25, HEADING_LINES = 7 };

static void add_target(struct buffer *text, const struct feed *feed)
{
	const struct target_options *target = &feed->options->record.target;
	const char *const parts[][2] = {{"target_pid: ", target->pids},
					{"target_tid: ", target->tids},
					{"uid: ", target->user},
					{"CPUs: ", target->cpus},
					{"", feed->recorder ? "all" : "stream"}};
	size_t i = 0;

	while (!parts[i][1])
		i++;
	buffer_add_format(text, "(%s%s)", parts[i][0], parts[i][1]);
}

static void print_screen(struct output *output, const struct feed *feed, struct report_text_options options)
{
	struct winsize window = {USUAL_LINES + HEADING_LINES};
	struct buffer *text = &output->text;

	if (output_is_terminal() && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0)
		buffer_add_string(text, "\033[H\033[2J");
	if (!options.most_lines)
		options.most_lines = window.ws_row > HEADING_LINES ? (u64)window.ws_row - HEADING_LINES : USUAL_LINES;
	buffer_add_format(text, "\n   PerfTop: %7.0f irqs/sec  kernel:%4.1f%%  lost: %" PRIu64 " [", feed->rate,
			  feed->kernel_percent, replay_lost_samples(feed->profile.replay));
	vec_each (view, &feed->profile.views)
		buffer_add_format(text, "%s%s", view == feed->profile.views.at ? "" : "/", view->title);
	buffer_add_string(text, "],  ");
	add_target(text, feed);
	buffer_add_char(text, '\n');
	buffer_add_repeated(text, '-', 79);
	buffer_add_string(text, "\n\n");
	report_text_print(output, &feed->profile, &options);
	output_flush(output);
}

void top_text_print(struct feed *feed, const struct report_text_options *options)
{
	AUTO_OUTPUT output = {.unpaged = true};

	while (!feed->finished) {
		if (!feed_wait(feed, -1))
			continue;
		feed_refresh(feed);
		if (feed->profile.views.count || feed->interval >= NS_PER_SECOND)
			print_screen(&output, feed, *options);
	}
	notice("%s", feed_ending(feed));
}
