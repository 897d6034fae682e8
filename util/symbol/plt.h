/* Names PLT stubs "function@plt" by decoding where each one jumps, which holds for every linker's layout. */
#pragma once

#include "base/cursor.h"
#include "symbol/elf-file.h"
#include "symbol/symtab.h"

/* `functions` is the file's finished table, which names the targets of stubs for its own indirect functions. */
void plt_symbols_add(const struct elf_file *file, const struct symtab *functions, struct arena *names,
		     struct symtab *stubs);

bool plt_contains(struct elf_file *file, u64 address);

/* What follows is the interface of the per-processor decoders. */

struct plt_stub {
	u32 size;
	enum { STUB_NONE, STUB_GOT_SLOT, STUB_RELOCATION_INDEX } kind;
	u64 target;
};

struct plt_code {
	struct cursor bytes; /* from the candidate stub to the end of its section */
	u64 address;
	u64 got; /* the address of the global offset table */
};

/* The size is never 0, so that a caller can step to the next candidate. */
typedef struct plt_stub plt_decoder(struct plt_code code);

plt_decoder plt_decode_x86_64, plt_decode_i386, plt_decode_arm64;
