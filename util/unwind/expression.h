/* Evaluates the DWARF expressions of call-frame rules, as libdw decodes them. */
#pragma once

#include "unwind/state.h"

#include <elfutils/libdw.h>

struct expression {
	Dwarf_Op *operations;
	size_t count;
};

bool expression_evaluate(struct expression expression, struct unwind_state *state, u64 frame_address, u64 *result);
/* The caller's value of a register, from the expression that says where it is, or what it is. */
bool expression_fetch(struct expression expression, struct unwind_state *state, u64 frame_address, u64 *value);
