#include "unwind/expression.h"

#include <dwarf.h>

enum { STACK_DEPTH = 16, MAX_STEPS = 256 };

struct machine {
	u64 stack[STACK_DEPTH];
	size_t depth;
	bool failed;
};

static void push(struct machine *machine, u64 value)
{
	machine->failed |= machine->depth == STACK_DEPTH;
	if (!machine->failed)
		machine->stack[machine->depth++] = value;
}

static u64 peek(struct machine *machine, u64 below)
{
	machine->failed |= below >= machine->depth;
	return machine->failed ? 0 : machine->stack[machine->depth - 1 - below];
}

static u64 pop(struct machine *machine)
{
	u64 value = peek(machine, 0);

	machine->depth -= !machine->failed;
	return value;
}

static bool combine(u8 operation, u64 a, u64 b, u64 *result)
{
	const struct {
		u8 operation;
		u64 value;
	} results[] = {
		{DW_OP_plus, a + b},	      {DW_OP_minus, a - b},	   {DW_OP_mul, a * b},
		{DW_OP_and, a & b},	      {DW_OP_or, a | b},	   {DW_OP_xor, a ^ b},
		{DW_OP_shl, a << (b & 63)},   {DW_OP_shr, a >> (b & 63)},  {DW_OP_shra, (u64)((s64)a >> (b & 63))},
		{DW_OP_eq, a == b},	      {DW_OP_ne, a != b},	   {DW_OP_lt, (s64)a < (s64)b},
		{DW_OP_le, (s64)a <= (s64)b}, {DW_OP_gt, (s64)a > (s64)b}, {DW_OP_ge, (s64)a >= (s64)b},
	};

	for (size_t i = 0; i < ARRAY_SIZE(results); i++) {
		if (results[i].operation == operation) {
			*result = results[i].value;
			return true;
		}
	}
	return false;
}

static void operate(struct machine *machine, const Dwarf_Op *operation, struct unwind_state *state, u64 frame_address)
{
	u8 atom = operation->atom;
	u64 value = 0, top;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
		value = (u64)(atom - DW_OP_lit0);
	} else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
		value = operation->number;
	} else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
		machine->failed |= !state_register(state, (u64)(atom - DW_OP_breg0), &value);
		value += operation->number;
	} else if (atom == DW_OP_bregx) {
		machine->failed |= !state_register(state, operation->number, &value);
		value += operation->number2;
	} else if (atom == DW_OP_call_frame_cfa) {
		value = frame_address;
	} else if (atom == DW_OP_dup || atom == DW_OP_over || atom == DW_OP_pick) {
		value = peek(machine, atom == DW_OP_pick ? operation->number : atom == DW_OP_over);
	} else if (atom == DW_OP_plus_uconst) {
		value = pop(machine) + operation->number;
	} else if (atom == DW_OP_neg || atom == DW_OP_not) {
		value = ~pop(machine) + (atom == DW_OP_neg);
	} else if (atom == DW_OP_deref) {
		top = pop(machine);
		machine->failed = machine->failed || !state_read(state, top, &value);
	} else if (atom == DW_OP_swap) {
		top = pop(machine);
		value = pop(machine);
		push(machine, top);
	} else {
		top = pop(machine);
		machine->failed |= !combine(atom, pop(machine), top, &value);
	}
	push(machine, state->processor->word_size == sizeof(u32) ? (u32)value : value);
}

/* The index of the operation that a skip or branch leads to; the count if it is the end. */
static size_t jump_target(struct expression expression, const Dwarf_Op *jump)
{
	u64 offset = jump->offset + 3 + (u64)(int16_t)jump->number;
	size_t index = 0;

	while (index < expression.count && expression.operations[index].offset != offset)
		index++;
	return index;
}

bool expression_evaluate(struct expression expression, struct unwind_state *state, u64 frame_address, u64 *result)
{
	struct machine machine = {.depth = 0};

	for (size_t next = 0, steps = 0; next < expression.count && !machine.failed; steps++) {
		const Dwarf_Op *operation = &expression.operations[next++];

		machine.failed = steps == MAX_STEPS;
		if (operation->atom == DW_OP_skip || operation->atom == DW_OP_bra)
			next = operation->atom == DW_OP_skip || pop(&machine) ? jump_target(expression, operation) :
										next;
		else if (operation->atom == DW_OP_drop)
			pop(&machine);
		else if (operation->atom != DW_OP_nop && operation->atom != DW_OP_stack_value)
			operate(&machine, operation, state, frame_address);
	}
	*result = pop(&machine);
	return !machine.failed;
}

bool expression_fetch(struct expression expression, struct unwind_state *state, u64 frame_address, u64 *value)
{
	const Dwarf_Op *last = &expression.operations[expression.count - 1];

	if (last->atom == DW_OP_regx)
		return state_register(state, last->number, value);
	if (!expression_evaluate(expression, state, frame_address, value))
		return false;
	return last->atom == DW_OP_stack_value || state_read(state, *value, value);
}
