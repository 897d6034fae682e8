/* What only a function's instructions can tell about a probe in it. */
#pragma once

#include "probe/subject.h"

/* A probe inside an instruction would corrupt the program. NULL if one starts here, else what is wrong. */
const char *code_check_boundary(struct subject *subject, u64 address);
/* Whether its own function jumps back there, as to the head of a loop. */
bool code_is_jump_target(struct subject *subject, u64 address);
/* Fails, and lists the implementations, if the symbol is an ifunc. */
int code_refuse_ifunc(struct subject *subject, const struct symtab_entry *symbol);
