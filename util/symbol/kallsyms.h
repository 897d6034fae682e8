/* The functions in /proc/kallsyms, or in a saved copy of it. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "symbol/symtab.h"

#define PROC_KALLSYMS "/proc/kallsyms"

struct kallsyms_module {
	const char *name;
	struct symtab functions;
};

struct kallsyms {
	struct buffer text; /* holds the names */
	struct symtab functions;
	VEC(struct kallsyms_module) modules;
	struct interner module_names; /* with the same ids */
	u64 text_start, stext_start;  /* of _text and _stext, or 0 */
	bool hidden;		      /* every address is zero */
};

/* NULL, with errno set, when the file cannot be read. */
struct kallsyms *kallsyms_open(const char *path);
/* Takes over the text. */
struct kallsyms *kallsyms_from_text(struct buffer *text);
void kallsyms_free(struct kallsyms *kallsyms);

/* The address of "_text" or "_stext", by which recordings say where the kernel was; or 0. */
u64 kallsyms_reference(const struct kallsyms *kallsyms, const char *name);
const struct symtab *kallsyms_module(const struct kallsyms *kallsyms, const char *name);

/* Adds a line for each function that, once `slide` is added, is below `limit`. */
void kallsyms_add_lines(struct buffer *text, const struct symtab *functions, u64 slide, u64 limit);

struct kallsyms_line {
	u64 address;
	char type;
	const char *name;
	const char *module; /* or NULL */
};

/* Cuts up the line at `*text` in place, and steps past it. False when it is no symbol. */
bool kallsyms_take_line(char **text, struct kallsyms_line *line);
