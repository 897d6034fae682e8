#include "stat/printer.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "data/destination.h"
#include "stat/count-text.h"
#include "symbol/running-kernel.h"

#include <math.h>
#include <time.h>

enum { INTERVALS_PER_TITLE = 25 };

static int print(const struct printer *printer, const struct buffer *text)
{
	if (write_all(printer->fd, text->at, text->size) == 0)
		return 0;
	return errno == EPIPE ?
		       -1 :
		       error_errno("cannot write the counts to %s", printer->options->output ?: "their descriptor");
}

static int open_file(struct printer *printer)
{
	const struct stat_options *options = printer->options;
	AUTO_BUFFER text = {0};
	time_t now = time(NULL);
	char date[32];

	printer->fd = destination_open_plain(options->output, options->append ? O_APPEND : O_TRUNC);
	if (printer->fd < 0)
		return -1;
	if (!options->json)
		buffer_add_format(&text, "# started on %s\n", ctime_r(&now, date));
	return print(printer, &text);
}

int printer_open(struct printer *printer, const struct stat_options *options)
{
	*printer = (struct printer){options, -1};
	if (stat_is_for_people(options) && options->big_numbers != CHOICE_NO)
		printer->numbers = newlocale(LC_NUMERIC_MASK, "", 0);
	if (options->output)
		return open_file(printer);
	printer->fd = (int)MIN(options->output_fd, INT32_MAX);

	int flags = fcntl(printer->fd, F_GETFL);

	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
		return error("descriptor %d is not open for writing; open it in the shell, as in '%d>file'",
			     printer->fd, printer->fd);
	return 0;
}

void printer_close(struct printer *printer)
{
	if (printer->options->output)
		cleanup_close(&printer->fd);
	if (printer->numbers)
		freelocale(printer->numbers);
}

static void restore_locale(const locale_t *before)
{
	uselocale(*before);
}

int print_interval(struct printer *printer, const struct counts *counts, u64 time)
{
	AUTO(restore_locale) UNUSED locale_t before = uselocale(printer->numbers);
	AUTO_BUFFER text = {0};

	if (printer->intervals++ % INTERVALS_PER_TITLE == 0 && stat_is_for_people(printer->options))
		count_titles_add(&text, printer->options->split);
	count_lines_add(&text, counts, time);
	return print(printer, &text);
}

static void add_heading(struct buffer *out, const struct counts *counts)
{
	const struct stat_options *options = counts->options;
	const struct target_options *target = &options->target;
	AUTO_BUFFER what = {0};

	if (target->pids || target->tids)
		buffer_add_format(&what, "%s id '%s", target->pids ? "process" : "thread",
				  target->pids ?: target->tids);
	else if (target->cpus)
		buffer_add_format(&what, "'CPU(s) %s", target->cpus);
	else if (!counts->of_tasks)
		buffer_add_string(&what, "'system wide");
	else
		for (char **word = options->command; *word; word++)
			buffer_add_format(&what, "%c%s", word == options->command ? '\'' : ' ', *word);
	buffer_add_string(out, "\n Performance counter stats for ");
	buffer_add_printable(out, buffer_string(&what));
	buffer_add_char(out, '\'');
	if (options->runs > 1)
		buffer_add_format(out, " (%" PRIu64 " runs)", counts->elapsed.count);
	buffer_add_string(out, ":\n\n");
}

static void add_table(struct buffer *out, const struct counts *counts, int decimals)
{
	double mean = counts->elapsed.value;
	int indent = MAX(15 - decimals, 0) + 1;

	buffer_add_format(out, "%*s# Table of individual measurements:\n", indent, "");
	vec_each (elapsed, &counts->elapsed_by_run) {
		double off = (double)*elapsed - mean;

		buffer_add_format(out, " %17.*f (%+.*f) ", decimals, in_seconds(*elapsed), decimals,
				  off / NS_PER_SECOND);
		/* A mark for each 5% off the mean. */
		buffer_add_repeated(out, '#', 1 + (ptrdiff_t)MIN(20 * fabs(off) / MAX(mean, 1), 40));
		buffer_add_char(out, '\n');
	}
	buffer_add_format(out, "\n%*s# Final result:\n", indent, "");
}

static void add_mean_time(struct buffer *out, const struct counts *counts)
{
	double mean = counts->elapsed.value / NS_PER_SECOND, spread = mean_error(&counts->elapsed) / NS_PER_SECOND;
	/* Enough for three digits of the spread. */
	int decimals = spread > 0 ? (int)MIN(MAX(ceil(-log10(spread)), 0) + 2, 9) : 9;

	if (counts->options->table)
		add_table(out, counts, decimals);
	buffer_add_format(out, " %17.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n", decimals, mean, decimals,
			  spread, mean > 0 ? 100 * spread / mean : 0);
}

int print_totals(const struct printer *printer, const struct counts *counts, const struct cpu_time *command_time)
{
	AUTO(restore_locale) UNUSED locale_t before = uselocale(printer->numbers);
	AUTO_BUFFER text = {0};

	if (!stat_is_for_people(printer->options)) {
		count_lines_add(&text, counts, 0);
		return print(printer, &text);
	}
	add_heading(&text, counts);
	count_lines_add(&text, counts, 0);
	if (counts->events.count)
		buffer_add_char(&text, '\n');
	if (printer->options->runs > 1) {
		add_mean_time(&text, counts);
	} else {
		buffer_add_format(&text, " %17.9f seconds time elapsed\n", counts->elapsed.value / NS_PER_SECOND);
		if (command_time)
			buffer_add_format(&text, "\n %17.9f seconds user\n %17.9f seconds sys\n\n",
					  in_seconds(command_time->user), in_seconds(command_time->kernel));
	}
	buffer_add_char(&text, '\n');
	return print(printer, &text);
}

static void add_notes(struct buffer *out, const struct counts *counts)
{
	bool denied = false, by_rusage = false, crowded_out = false;

	vec_each (event, &counts->events) {
		by_rusage |= event->access == ACCESS_BY_RUSAGE;
		denied |= event->access == ACCESS_USER_ONLY;
		for (size_t row = 0; row < counts->rows.labels.count; row++) {
			const struct count *count = count_of(counts, event, row);

			denied |= count_outcome(event, count) == NOT_PERMITTED;
			crowded_out |= count->enabled && !count->watched && !stat_event_is_hybrid(event);
		}
	}
	if (denied)
		buffer_add_format(out,
				  "Counting in the kernel is not permitted (kernel.perf_event_paranoid is %" PRId64
				  ").\n"
				  "Run perf with sudo, or allow it with 'sudo sysctl kernel.perf_event_paranoid=1'.\n",
				  kernel_paranoia());
	if (by_rusage)
		buffer_add_string(out, "The context switches are from the command's resource usage, as in time(1).\n");
	if (crowded_out)
		buffer_add_format(out, "Some events never got a counter. Count fewer at once, or for longer%s.\n",
				  read_number("/proc/sys/kernel/nmi_watchdog", 0) ?
					  ",\nor free a counter with 'sudo sysctl kernel.nmi_watchdog=0'" :
					  "");
}

int print_notes(const struct printer *printer, const struct counts *counts)
{
	AUTO_BUFFER text = {0};

	add_notes(&text, counts);
	if (stat_is_for_people(printer->options))
		return print(printer, &text);
	if (text.size && printer->fd != STDERR_FILENO)
		write_all(STDERR_FILENO, text.at, text.size);
	return 0;
}

void print_readings(const struct counts *counts)
{
	AUTO_BUFFER text = {0};

	vec_each (event, &counts->events) {
		struct reading total = {0};

		if (event->access == ACCESS_UNSUPPORTED || event->access == ACCESS_DENIED)
			continue;
		for (size_t row = 0; row < counts->rows.labels.count; row++)
			reading_add(&total, count_of(counts, event, row)->latest.sum);
		buffer_add_printable(&text, event->name);
		buffer_add_format(&text, ": %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", total.value, total.enabled,
				  total.running);
	}
	write_all(STDERR_FILENO, text.at, text.size);
}
