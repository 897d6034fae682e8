/* A function's machine code, from wherever it is to be had. */
#pragma once

#include "base/buffer.h"
#include "symbol/dso.h"
#include "symbol/relocation.h"

struct code {
	struct symbol *symbol;
	struct buffer bytes;
	u64 shown_start;		  /* its address as a disassembler of its file would show it */
	const struct elf_file *file;	  /* NULL when it came from elsewhere */
	const struct kept_function *kept; /* if it came from an export */
	bool from_running_kernel;
	const char *section;
	u16 machine;		    /* EM_* */
	relocation_vec relocations; /* their offsets are shown addresses */
};

/* NULL, or why there is no code and the cure. Release it either way. */
const char *code_read(struct code *code, struct symbol *symbol);
void code_release(struct code *code);

struct code_target {
	const char *name; /* NULL if nothing is known to be there */
	u64 offset;	  /* from the start of what is named */
	u64 shown_address;
	struct symbol *function; /* if it is code of this dso */
	bool elsewhere;		 /* it is outside the module, so it has no address */
};

/* In a module an operand that looks like 0 may stand for an address. Whether one does, between these shown addresses.
 */
bool code_has_hidden_target(const struct code *code, u64 start, u64 end);
/* What the instruction at these shown addresses refers to, given the address that it seems to. */
struct code_target code_target_of(const struct code *code, u64 start, u64 end, u64 apparent);
