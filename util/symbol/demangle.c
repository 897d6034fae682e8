#include "symbol/demangle.h"

#include "base/text.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* Substitutions let a short name expand to terabytes, so the demangler is stopped here. Any name is cut here. */
#define MAX_DEMANGLED_SIZE (64 * KIB)

/* A name that takes this long is crafted: a real one takes microseconds. */
#define MOST_CPU_TIME (200 * NS_PER_MS)

struct sink {
	struct buffer *out;
	size_t limit;
	jmp_buf too_long;
};

static _Thread_local struct sink *timed_sink;
static atomic_bool has_timed_out;

static void collect(const char *text, size_t size, void *context)
{
	struct sink *sink = context;

	if (sink->out->size + size > sink->limit)
		longjmp(sink->too_long, 1);
	buffer_add(sink->out, text, size);
}

static void time_out(UNUSED int signal)
{
	if (!timed_sink)
		return;
	has_timed_out = true;
	/* The demangler holds nothing but its stack, and the sink has its room already. */
	longjmp(timed_sink->too_long, 1); /* NOLINT(bugprone-signal-handler) */
}

static bool run_demanglers(struct buffer *out, const char *name, int flags, bool timed)
{
	const volatile size_t start = out->size;
	struct sink sink = {.out = out, .limit = start + MAX_DEMANGLED_SIZE};
	volatile bool done = false;

	if (setjmp(sink.too_long) == 0) {
		/* Rust's older scheme is also valid C++, so Rust goes first. */
		done = rust_demangle_callback(name, flags, collect, &sink);
		out->size = done ? out->size : start;
		timed_sink = timed ? &sink : NULL;
		done = done || cplus_demangle_v3_callback(name, flags, collect, &sink);
	}
	timed_sink = NULL;
	out->size = done ? out->size : start;
	return done;
}

/* libiberty searches a pack expansion for its pack without printing, and so without limit, through any substitutions.
 */
static bool try_demangle(struct buffer *out, const char *name, int flags)
{
	enum { HARMLESS_LENGTH = 100 };

	if (strlen(name) <= HARMLESS_LENGTH || (!strstr(name, "Dp") && !strstr(name, "sp")))
		return run_demanglers(out, name, flags, false);

	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM, ._sigev_un._tid = gettid()};
	sigset_t ours, before;
	timer_t timer;

	if (has_timed_out || timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
		return false;
	buffer_room(out, MAX_DEMANGLED_SIZE + 1);
	signal(SIGVTALRM, time_out);
	sigemptyset(&ours);
	sigaddset(&ours, SIGVTALRM);
	pthread_sigmask(SIG_UNBLOCK, &ours, &before);
	timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = MOST_CPU_TIME}, NULL);

	bool done = run_demanglers(out, name, flags, true);

	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return done;
}

/*
 * A Rust type can bind a number of lifetimes: F or D, G, base-62 digits and _. libiberty 2.40 counts through them even
 * where it prints nothing. If the name is still valid once each large number has lost its G, those were only words.
 */
static bool binds_too_many_lifetimes(const char *name)
{
	static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	AUTO_FREE char *defused = string_copy(name);
	AUTO_BUFFER unused = {0};

	for (char *at = defused, *end = at; (at = strchr(at + 1, 'G'));) {
		end = end > at ? end : at + strspn(at, digits);
		if (strchr("FD", at[-1]) && *end == '_' && end - at > 2)
			*at = 'W';
	}
	return !string_equal(defused, name) && !try_demangle(&unused, defused, DMGL_NO_OPTS);
}

void demangle(struct buffer *out, const char *linkage_name, enum name_form form)
{
	if (strnlen(linkage_name, MAX_DEMANGLED_SIZE + 1) > MAX_DEMANGLED_SIZE) {
		buffer_add(out, linkage_name, MAX_DEMANGLED_SIZE);
		buffer_add_string(out, "...");
		return;
	}

	AUTO_FREE char *name = string_copy(linkage_name);
	char *version = name + strlen(name);

	/* A runtime's names for its code have spaces, and may have an @ in a path. */
	if (*name && !strchr(name, ' '))
		version = strchrnul(name + 1, '@');

	bool stub = string_equal(version, "@plt");

	*version = '\0';

	bool mangled = form != NAME_MANGLED && (starts_with(name, "_Z") || starts_with(name, "_R"));
	char *link_time_suffix = mangled ? strstr(name, ".llvm.") : NULL;

	if (link_time_suffix)
		*link_time_suffix = '\0';
	if (mangled && name[1] == 'R' && binds_too_many_lifetimes(name))
		mangled = false;
	if (!mangled || !try_demangle(out, name, form == NAME_FULL ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS))
		buffer_add_string(out, name);
	if (stub)
		buffer_add_string(out, "@plt");
}

size_t length_without_copy_suffix(const char *name, bool pieces)
{
	enum { PIECE_SUFFIXES = 2 };
	static const char *const suffixes[] = {".part.", ".cold",      ".isra.",	".constprop.",
					       ".llvm.", ".lto_priv.", ".specialized.", ".__uniq."};
	size_t length = strlen(name);

	for (size_t i = pieces ? 0 : PIECE_SUFFIXES; i < ARRAY_SIZE(suffixes); i++) {
		const char *found = strstr(name, suffixes[i]), *rest = found ? found + strlen(suffixes[i]) : NULL;

		if (found && (!*rest || strchr(".0123456789", *rest)))
			length = MIN(length, (size_t)(found - name));
	}
	return length;
}
