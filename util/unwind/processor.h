/* What unwinding needs to know about a kind of processor. Registers have their DWARF numbers. */
#pragma once

#include "base/common.h"

enum { MAX_REGISTERS = 33, LONGEST_CALL = 8 };

struct call_site {
	bool found;
	bool direct;
	s64 displacement; /* of a direct call's target from the return address */
};

struct processor {
	u8 word_size;
	u8 register_count;
	u8 sp, fp, pc;
	u8 link;			/* the register that a call puts its return address in; `pc` if it pushes it */
	u64 address_mask;		/* clears a signed return address's signature */
	u64 sample_mask;		/* the registers that a recorder asks for */
	u8 sample_index[MAX_REGISTERS]; /* each register's number in a sample */
	/* A frame pointer leads to the caller's, then the return address. Here the caller's stack starts after those.
	 */
	bool frame_record_on_top;

	/* Each of these gets the LONGEST_CALL bytes before an address. */
	struct call_site (*call_before)(const u8 *code);
	bool (*system_call_before)(const u8 *code);

	/* For a signal trampoline that has no call-frame rules: its code, and where each register is above sp. */
	const char *sigreturn_code;
	u8 sigreturn_size;
	u16 sigreturn_offsets[MAX_REGISTERS];
};

extern const struct processor processor_x86_64, processor_i386, processor_arm64;

/* By the machine's name, as from uname, and a sample's PERF_SAMPLE_REGS_ABI_*. NULL if we cannot unwind there. */
const struct processor *processor_for(const char *machine, u64 abi);
/* The one that this process runs on, or NULL. */
const struct processor *host_processor(void);
