/*
 * A dso is anything that code is mapped from: a file, the vdso, the kernel, a module, a BPF program, anonymous
 * memory. Nothing is read until it is asked for. Different dsos may be used on different threads at once.
 *
 * An "offset" is what a mapping gives: a file offset, the distance from a module's start, or the run-time
 * address for the kernel and anonymous memory. An "address" is what the dso's symbols use: a file's link-time address,
 * one of a generated function's own (see jit-code.h), or else the offset.
 */
#pragma once

#include "base/intern.h"
#include "data/recording.h"
#include "symbol/demangle.h"
#include "symbol/elf-symbols.h"

enum dso_kind {
	DSO_FILE,
	DSO_VDSO,
	DSO_KERNEL,
	DSO_MODULE,
	DSO_KERNEL_SYMBOL, /* one generated function, such as a BPF program */
	DSO_ANONYMOUS,	   /* JIT code, heap, stack */
	DSO_UNKNOWN,	   /* stands for addresses that nothing maps */
};

/* What was known about a file when it was mapped. It has no padding, so that it can be hashed. */
struct identity {
	u64 inode, generation;
	u32 major, minor;
	struct build_id build_id;
	struct build_id hash; /* of the contents, when there is no build-id */
	bool escaped;	      /* it changed before the recorder could look at it */
	u8 unused[5];
};

struct symbol {
	struct dso *dso;
	u64 start, size; /* in the dso's addresses */
	const char *linkage_name;
	const char *name; /* see symbol_name() */
	bool inlined;	  /* it stands for every inlined copy of a function, and has no addresses */
	bool unnamed;	  /* the name is only the file and an address */
};

struct module_section {
	const char *name;
	u64 offset; /* from the module's start */
};

struct dso {
	struct dsos *dsos;
	u32 id;
	u32 path_id; /* the same for all dsos with this path */
	enum dso_kind kind;
	char level;			    /* as reports show it: 'k' for the kernel, '.' for user space */
	const char *path;		    /* as recorded */
	const char *long_name, *short_name; /* printable */
	struct identity identity;
	struct build_id listed_build_id; /* see dso_build_id() */
	bool looked_in_list;
	u64 mapped_at; /* the recording's time of its first mapping; 0 if that was before it began */

	/* Of the kernel, a module or a kernel symbol: where it was. The kernel's is the place of a named symbol. */
	u64 base, size;
	const char *base_symbol;
	VEC(struct module_section) sections;

	bool hit;    /* a sample or a call chain is in it */
	bool missed; /* a frame in it could not be named */
	bool damaged_details;
	bool lacks_names;    /* enough samples fell in code with no symbol to tell the user */
	const char *problem; /* why it has no names, and the cure */

	unsigned loaded;
	bool knows_better;	/* than the embedded names, where those have only an address */
	struct elf_file *image; /* the file that was mapped, or its equal */
	struct elf_file *debug; /* its separate debug file */
	struct elf_file *minidebug;
	struct kallsyms *own_kallsyms, *fresh_kallsyms;
	struct lines *lines;
	struct embedded *embedded; /* what the recording itself says about it, or NULL */
	struct jit_code *jit;	   /* of anonymous memory that has code */
	struct interner inlined_names;
	VEC(struct symbol *) inlined_symbols; /* by name */
	const struct symtab *functions;
	struct symtab own_functions, file_functions, stubs, ranges, variables;
	u64 file_slide; /* address minus link-time address, once a file of the kernel or a module is found */
	u64 list_slide; /* address minus what `functions` has for it */
	TABLE(struct {
		struct {
			u64 start, is_variable;
		} key;
		struct symbol *symbol;
	}) symbols;
	struct arena arena;
};

void dso_free(struct dso *dso);

/* The build-id from the mapping, else from the recording's table; empty if neither has one. */
struct build_id dso_build_id(struct dso *dso);

/* As a recording's table of build-ids lists it. */
struct recorded_build_id dso_build_id_entry(const struct dso *dso, struct build_id id);

/* The verified file, or NULL with dso->problem set. */
struct elf_file *dso_image(struct dso *dso);

/* The image's separate debug file, or NULL. */
struct elf_file *dso_debug_file(struct dso *dso, bool worth_downloading);
/* Whether its code was made at run time. */
bool dso_is_generated(struct dso *dso);

/* From the best table that its files have, with every alias, at link-time addresses. */
void dso_add_symbols(struct dso *dso, enum symbol_class class, struct symtab *symtab);
/* Happens by itself on the first lookup. */
void dso_load_functions(struct dso *dso);

bool dso_address(struct dso *dso, u64 offset, u64 *address);

/* An address as the dso's files have it. One of those must have been asked for first. */
u64 dso_link_address(const struct dso *dso, u64 address);
/* Of an address in the kernel or a module. */
u64 dso_run_time_address(const struct dso *dso, u64 address);
/* False if it is known to be outside the code. */
bool dso_holds_code(struct dso *dso, u64 address);
/* The kernel's list tells only where the next function starts; its file may know better. */
u64 dso_function_size(const struct symbol *function);

/* These return NULL for what cannot be named. A symbol lasts as long as its dso, and is the same each time. */
struct symbol *dso_function_at(struct dso *dso, u64 address);
struct symbol *dso_variable_at(struct dso *dso, u64 address);
/* The one symbol for all the inlined copies of a function. */
struct symbol *dso_inlined_symbol(struct dso *dso, const char *linkage_name);
/* The first that is called so; see symbol_is_called(). This is slow. */
struct symbol *dso_function_named(struct dso *dso, const char *name);
/* The function that made the call which returns to `address`. */
struct symbol *dso_caller_of(struct dso *dso, u64 address);

#define INLINED_SUFFIX " (inlined)"

/* Printable, and demangled on first use. That of an inlined function ends in INLINED_SUFFIX. */
const char *symbol_name(struct symbol *symbol);
/* Whether a user may mean the symbol by `name`: as it is shown, with or without parameters, or mangled. */
bool symbol_is_called(struct symbol *symbol, const char *name);
/* From now on symbol_name() has the parameters too. */
void symbol_spell_out(struct symbol *symbol);

/* Records the first reason why names are missing. */
void dso_set_problem(struct dso *dso, const char *format, ...) PRINTF(2, 3);

static inline bool dso_is_kernel_or_module(const struct dso *dso)
{
	return dso->kind == DSO_KERNEL || dso->kind == DSO_MODULE;
}
