#include "symbol/demangle.h"

#include "base/text.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* Substitutions let a short name expand to terabytes, so the demangler is stopped here. Any name is cut here. */
#define MAX_DEMANGLED_SIZE (64 * KIB)

struct sink {
	struct buffer *out;
	size_t limit;
	jmp_buf too_long;
};

static void collect(const char *text, size_t size, void *context)
{
	struct sink *sink = context;

	if (sink->out->size + size > sink->limit)
		longjmp(sink->too_long, 1);
	buffer_add(sink->out, text, size);
}

static bool try_demangle(struct buffer *out, const char *name, int flags)
{
	const size_t start = out->size;
	struct sink sink = {.out = out, .limit = start + MAX_DEMANGLED_SIZE};

	if (setjmp(sink.too_long) == 0) {
		/* Rust's older scheme is also valid C++, so Rust goes first. */
		if (rust_demangle_callback(name, flags, collect, &sink))
			return true;
		out->size = start;
		if (cplus_demangle_v3_callback(name, flags, collect, &sink))
			return true;
	}
	out->size = start;
	return false;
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
