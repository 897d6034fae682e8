#include "ui/output.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <signal.h>
#include <sys/wait.h>

static pid_t pager_pid;

static void wait_for_pager(void)
{
	if (!pager_pid)
		return;
	close(STDOUT_FILENO);
	waitpid(pager_pid, NULL, 0);
	pager_pid = 0;
}

/* The shell must not get the terminal back while the pager has it. */
static _Noreturn void die_of(int number)
{
	wait_for_pager();
	die_of_signal(number); /* NOLINT(bugprone-signal-handler): it makes only calls that are safe here */
}

static const char *pager_command(void)
{
	const char *command = getenv("PERF_PAGER") ?: getenv("PAGER");

	if (!command)
		command = access("/usr/bin/less", X_OK) == 0 ? "less" : "";
	return *command && !string_equal(command, "cat") ? command : NULL;
}

static void start_pager(void)
{
	const char *command = isatty(STDOUT_FILENO) ? pager_command() : NULL;
	int ends[2];

	if (!command || pipe2(ends, O_CLOEXEC))
		return;
	/* Quit if it fits the screen, pass colours on, and do not wrap or clear. */
	setenv("LESS", "FRSX", false);

	pid_t pid = fork();

	if (pid == 0) {
		dup2(ends[0], STDIN_FILENO);
		/* A pager that is not installed must not swallow the output. */
		execl("/bin/sh", "sh", "-c", "eval \"$0\"; [ $? != 127 ] || exec cat", command, NULL);
		_exit(EXIT_FAILURE);
	}
	if (pid > 0) {
		pager_pid = pid;
		dup2(ends[1], STDOUT_FILENO);
		signal(SIGINT, die_of);
		signal(SIGTERM, die_of);
	}
	close(ends[0]);
	close(ends[1]);
}

bool output_is_terminal(void)
{
	const char *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && terminal && !string_equal(terminal, "dumb");
}

bool output_colour_is_welcome(void)
{
	const char *refusal = getenv("NO_COLOR");

	return !refusal || !*refusal;
}

static void settle_colour(struct output *output)
{
	if (output->colour == CHOICE_DEFAULT)
		output->colour = output_is_terminal() && output_colour_is_welcome() ? CHOICE_YES : CHOICE_NO;
}

static void write_standard_output(struct output *output)
{
	if (!output->started) {
		output->started = true;
		settle_colour(output);
		if (output->progress && isatty(STDOUT_FILENO))
			progress_stop(output->progress);
		if (!output->unpaged)
			start_pager();
		fcntl(STDOUT_FILENO, F_SETPIPE_SZ, MIB);
	}
	if (write_all(STDOUT_FILENO, output->text.at, output->text.size)) {
		if (errno == EPIPE)
			die_of(SIGPIPE);
		die("cannot write to standard output: %s", strerror(errno));
	}
}

void output_flush(struct output *output)
{
	if (!output->text.size)
		return;
	if (!output->file)
		write_standard_output(output);
	else if (!output->file_error && write_all(*output->file, output->text.at, output->text.size))
		output->file_error = errno;
	output->text.size = 0;
}

void output_finish(struct output *output)
{
	output_flush(output);
	buffer_release(&output->text);
	wait_for_pager();
}

int output_set_colour(const struct option *option, const char *argument, bool negated)
{
	const char *when = negated ? "never" : argument ? argument : "always";
	enum choice *colour = option->value;

	*colour = string_equal(when, "always") ? CHOICE_YES : string_equal(when, "never") ? CHOICE_NO : CHOICE_DEFAULT;
	return *colour || string_equal(when, "auto") ?
		       0 :
		       option_error(option, "takes always, never or auto, not '%s'", when);
}

void output_add_heat(struct output *output, double percent, const char *text)
{
	settle_colour(output);
	if (output->colour == CHOICE_YES && percent > 0.5)
		buffer_add_format(&output->text, "\033[%dm%s\033[m", percent >= 5 ? 31 : 32, text);
	else
		buffer_add_string(&output->text, text);
}
