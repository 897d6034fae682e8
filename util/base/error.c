#include "base/error.h"

#include "base/file.h"
#include "base/text.h"
#include "base/workers.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

static enum verbosity current_verbosity;

void messages_set_verbosity(enum verbosity verbosity)
{
	current_verbosity = verbosity;
}

static struct {
	pthread_mutex_t lock;
	void (*restore)(void);
	struct buffer text;
} held = {PTHREAD_MUTEX_INITIALIZER};

void messages_hold(void (*restore)(void))
{
	HOLD(&held.lock);
	held.restore = restore;
	if (!restore) {
		write_all(STDERR_FILENO, held.text.at, held.text.size);
		buffer_release(&held.text);
	}
}

char *messages_held(void)
{
	HOLD(&held.lock);
	return string_copy(buffer_string(&held.text));
}

static void deliver(const struct buffer *line)
{
	HOLD(&held.lock);
	if (!held.restore)
		write_all(STDERR_FILENO, line->at, line->size);
	else if (held.text.size < MIB && !memmem(buffer_string(&held.text), held.text.size, line->at, line->size))
		buffer_add(&held.text, line->at, line->size);
}

static PRINTF(3, 0) void print(const char *prefix, int cause, const char *format, va_list arguments)
{
	AUTO_BUFFER line = {0};
	char text[8 * KIB];
	char *rest = text;
	int saved = errno;

	vsnprintf(text, sizeof(text), format, arguments);
	buffer_add_string(&line, prefix);
	while (rest) {
		buffer_add_printable(&line, strsep(&rest, "\n"));
		if (rest)
			buffer_add_char(&line, '\n');
	}
	if (cause)
		buffer_add_format(&line, ": %s", strerror(cause));
	buffer_add_char(&line, '\n');
	deliver(&line);
	errno = saved;
}

#define PRINT_FROM(least, prefix, cause)                         \
	do {                                                     \
		va_list arguments;                               \
		va_start(arguments, format);                     \
		if (current_verbosity >= (least))                \
			print(prefix, cause, format, arguments); \
		va_end(arguments);                               \
	} while (0)

void message_error(int cause, const char *format, ...)
{
	PRINT_FROM(VERBOSITY_QUIET, "error: ", cause);
}

void warning(const char *format, ...)
{
	PRINT_FROM(VERBOSITY_NORMAL, "warning: ", 0);
}

void notice(const char *format, ...)
{
	PRINT_FROM(VERBOSITY_NORMAL, "", 0);
}

void verbose(const char *format, ...)
{
	PRINT_FROM(VERBOSITY_VERBOSE, "", 0);
}

void die(const char *format, ...)
{
	if (held.restore) {
		held.restore();
		held.restore = NULL;
	}
	PRINT_FROM(VERBOSITY_QUIET, "fatal: ", 0);
	_exit(EXIT_FAILURE);
}

void die_of_signal(int number)
{
	sigset_t only;

	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	_exit(128 + number);
}
