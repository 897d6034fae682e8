/*
 * What is probed: the kernel, a module or a program. Its addresses are those of its files, or those of
 * /proc/kallsyms when it has none.
 */
#pragma once

#include "probe/registers.h"
#include "symbol/dsos.h"
#include "symbol/entries.h"
#include "unwind/rules.h"

/* Kernel addresses that have no name of their own are given from here. */
#define KERNEL_ANCHOR "_stext"

struct subject_options {
	const char *program, *module, *vmlinux;
	bool offline; /* no probe will be set, so the files need not be of what is running */
};

struct subject {
	struct dso *dso;
	const char *name;		      /* a program's path, a module's name, or "the kernel" */
	struct elf_file *given;		      /* the file that the user named, or NULL */
	struct elf_file *file;		      /* one with its sections, or NULL */
	struct symtab names;		      /* of its code, with every alias, in no order */
	struct symtab functions;	      /* by address */
	struct symtab variables;	      /* as `names`; see subject_variables() */
	struct buffer kallsyms;		      /* holds the names, when there is no file */
	bool hidden;			      /* the kernel shows no addresses, so ours are made up */
	bool loaded;			      /* of a module */
	const struct register_set *registers; /* or NULL */
	struct rules rules;
	struct recording no_recording;
	struct dsos dsos;
	struct arena arena;
};

/* NULL, or why it cannot be probed and the cure. Release it either way. */
const char *subject_open(struct subject *subject, const struct subject_options *options);
void subject_release(struct subject *subject);

#define AUTO_SUBJECT AUTO(subject_release) struct subject

/* Sets the program or the module if `word` is the path of one. */
bool subject_options_take_path(struct subject_options *options, const char *word);

/* Its DWARF, with all units listed; or NULL. */
struct lines *subject_lines(struct subject *subject);
/* Says that it has no DWARF, and the cure. */
const char *subject_lacks_lines(struct subject *subject);
const struct symtab *subject_variables(struct subject *subject);
/* The only entry with that name, or NULL. */
const struct symtab_entry *symtab_only(const struct symtab *symtab, const char *name);
/* Its name is "" if there is none. */
struct section subject_section_at(const struct subject *subject, u64 address);
/* False for code that the kernel has freed. */
bool subject_keeps_code(const struct subject *subject, u64 address);
/* Of a byte of a program. */
bool subject_file_offset(const struct subject *subject, u64 address, u64 *offset);
/* "function+12" */
const char *subject_describe(struct subject *subject, u64 address);

/* The loaded module that has a symbol of this name, other than `except`; "" for the kernel itself; or NULL. */
const char *kernel_symbol_owner(struct arena *arena, const char *name, const char *except);
