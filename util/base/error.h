/*
 * Messages on standard error. The core reports a failure where it knows the cause and returns -1; commands choose
 * the exit status. Control characters never reach the terminal. Any thread may call these.
 */
#pragma once

#include "base/common.h"

enum { EXIT_USAGE = 129 };

enum verbosity { VERBOSITY_QUIET = -1, VERBOSITY_NORMAL, VERBOSITY_VERBOSE };

void messages_set_verbosity(enum verbosity verbosity);

/*
 * While something else has the terminal, messages wait. `restore` gives the terminal back before a fatal one;
 * NULL ends the wait and prints them.
 */
void messages_hold(void (*restore)(void));
/* A copy of the lines that wait, for the caller to free. */
char *messages_held(void);

/* `cause` is an errno value to append, or 0. */
void message_error(int cause, const char *format, ...) PRINTF(2, 3);
#define error(...) (message_error(0, __VA_ARGS__), error_result())
#define error_errno(...) (message_error(errno, __VA_ARGS__), error_result())

static inline int error_result(void)
{
	return -1;
}

void warning(const char *format, ...) PRINTF(1, 2);
void notice(const char *format, ...) PRINTF(1, 2);
void verbose(const char *format, ...) PRINTF(1, 2);
_Noreturn void die(const char *format, ...) PRINTF(1, 2);
/* So that the parent sees the signal, even if it is ignored, blocked or being handled. */
_Noreturn void die_of_signal(int number);

static inline enum verbosity verbosity_from(bool quiet, bool is_verbose)
{
	return quiet ? VERBOSITY_QUIET : is_verbose ? VERBOSITY_VERBOSE : VERBOSITY_NORMAL;
}
