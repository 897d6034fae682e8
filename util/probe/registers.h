/* A processor's registers as the kernel's probes call them, by their DWARF numbers. */
#pragma once

#include "base/common.h"

struct register_set {
	u8 word_size;
	const char *names[32];
	u8 parameter_count; /* how many integers a call passes in registers, */
	u8 parameters[8];   /* and in which */
};

/* By EM_*; NULL for other processors. */
const struct register_set *register_set_for(u16 machine);
/* NULL for one that a probe cannot read. */
const char *register_name(const struct register_set *set, u64 number);
/* The same for a register as an assembler spells it, such as "%r8d" or "w1". */
const char *register_in_assembly(const struct register_set *set, const char *spelling);
