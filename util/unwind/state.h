/* Where a walk up a stack has got to: the registers that are known there, and the copy of the stack. */
#pragma once

#include "unwind/processor.h"

struct unwind_state {
	const struct processor *processor;
	u64 registers[MAX_REGISTERS];
	u64 known; /* a bit for each register */
	const u8 *stack;
	u64 stack_start, stack_size;
	u64 missed_address; /* of the last read that was outside the copy, or 0 */
	bool missed_register;
};

ALWAYS_INLINE bool state_read(struct unwind_state *state, u64 address, u64 *word)
{
	u64 offset = address - state->stack_start, size = state->processor->word_size;

	if (unlikely(offset >= state->stack_size || state->stack_size - offset < size)) {
		state->missed_address = address;
		return false;
	}
	*word = size == sizeof(u64) ? *(const loose_u64 *)(state->stack + offset) :
				      *(const loose_u32 *)(state->stack + offset);
	return true;
}

ALWAYS_INLINE bool state_register(struct unwind_state *state, u64 number, u64 *value)
{
	if (unlikely(number >= MAX_REGISTERS || !(state->known & BIT(number)))) {
		state->missed_register = true;
		return false;
	}
	*value = state->registers[number];
	return true;
}

ALWAYS_INLINE void state_set(struct unwind_state *state, u8 number, u64 value)
{
	state->registers[number] = value;
	state->known |= BIT(number);
}
