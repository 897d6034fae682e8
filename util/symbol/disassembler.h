/* Machine code as text: in process through libopcodes, or through an objdump for another kind of processor. */
#pragma once

#include "symbol/code.h"

struct instruction {
	u64 shown_address;
	u32 size;
	const char *text; /* printable, with the address that it refers to named */
	bool refers;	  /* to an address */
	struct code_target target;
};

typedef VEC(struct instruction) instruction_vec;

struct disassembler_options {
	const char *style;   /* the disassembler's options, such as "intel" */
	const char *objdump; /* a program to run instead */
};

/*
 * NULL, or why it cannot be done and the cure. The instructions' text is in `arena`. Without an objdump that can be
 * NULL, to get only their places and targets.
 */
const char *disassemble(const struct code *code, const struct disassembler_options *options, struct arena *arena,
			instruction_vec *instructions);

/* What follows is for objdump.c. */

/* A disassembler's text for one instruction. If it refers to an address, that was left out at `address_at`. */
struct decoded {
	struct buffer text;
	bool has_address;
	size_t address_at;
	u64 address;
};

void instructions_add(instruction_vec *instructions, const struct code *code, u64 shown_address, u32 size,
		      struct decoded *decoded, struct arena *arena);
const char *disassemble_with_objdump(const struct code *code, const struct disassembler_options *options,
				     struct arena *arena, instruction_vec *instructions);
