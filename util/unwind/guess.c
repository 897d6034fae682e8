#include "unwind/guess.h"

#include "base/text.h"
#include "symbol/plt.h"

enum {
	SMALL_FUNCTION = 256, /* bytes: an entry point's stub, or a system call's wrapper */
	OUTERMOST_SCAN = 128, /* words */
};

static const struct map *code_map(const struct guess_context *context, u64 address)
{
	const struct map *map = map_groups_find(context->maps, address);

	return map && map->executable ? map : NULL;
}

/* Generated code counts as an indirect call, since its bytes are not to be had. */
static struct call_site call_returning_to(const struct guess_context *context, u64 address)
{
	const struct map *map = code_map(context, address - 1);
	const u8 *code = map ? map_groups_code(context->maps, address - LONGEST_CALL, LONGEST_CALL) : NULL;

	return code ? context->state->processor->call_before(code) :
		      (struct call_site){map && dso_is_generated(map->dso)};
}

static bool is_stub(const struct guess_context *context, u64 address)
{
	const struct map *map = code_map(context, address);
	u64 link_address;

	return map && dso_image(map->dso) && dso_address(map->dso, map_offset_of(map, address), &link_address) &&
	       plt_contains(map->dso->image, link_address);
}

/*
 * A stack is littered with the return addresses of calls that are over. One that called a function with rules of
 * its own is such a leftover, unless the code is that function's tail, as after clone's system call.
 */
static bool could_have_called(const struct guess_context *context, u64 return_address, u64 pc)
{
	struct call_site call = call_returning_to(context, return_address);
	u64 target = return_address + (u64)call.displacement;

	return call.found && (!call.direct || pc - target < SMALL_FUNCTION ||
			      !context->has_rule(context->has_rule_context, target) || is_stub(context, target));
}

bool is_sigreturn(const struct processor *processor, const struct map_groups *maps, u64 address)
{
	const u8 *code = processor->sigreturn_code ? map_groups_code(maps, address, processor->sigreturn_size) : NULL;

	return code && memcmp(code, processor->sigreturn_code, processor->sigreturn_size) == 0;
}

static void land(struct unwind_state *state, u64 pc, u64 sp)
{
	state->known &= BIT(state->processor->fp);
	state_set(state, state->processor->pc, pc);
	state_set(state, state->processor->sp, sp);
}

/* Once a function has a frame, its link register is in that, or is left over from a call that it has made. */
static bool link_is_unspent(const struct guess_context *context, u64 link)
{
	struct unwind_state state = *context->state;
	const struct processor *processor = state.processor;
	u64 pc = state.registers[processor->pc], address = 0, saved;
	const struct map *map = code_map(context, pc);
	bool placed = map && !dso_is_generated(map->dso) && dso_address(map->dso, map_offset_of(map, pc), &address);
	const struct symbol *function = placed ? dso_function_at(map->dso, address) : NULL;
	struct call_site call = call_returning_to(context, link);
	u64 target = link + (u64)call.displacement;

	if (!(state.known & BIT(processor->link)))
		return false;
	if (is_stub(context, pc) || (function && !function->unnamed && function->start == address))
		return true;
	if (state_read(&state, state.registers[processor->fp] + processor->word_size, &saved) &&
	    (saved & processor->address_mask) == link)
		return false;
	if (function && !function->unnamed)
		return link - 1 - (pc - (address - function->start)) >= function->size;
	/* A caller with rules is another function. One without is this one, unless its call leads here. */
	return context->has_rule(context->has_rule_context, link - 1) ||
	       (call.direct && pc - target < SMALL_FUNCTION && link - target > pc - target);
}

static bool step_from_leaf(const struct guess_context *context)
{
	struct unwind_state *state = context->state;
	const struct processor *processor = state->processor;
	u64 sp = state->registers[processor->sp],
	    return_address = state->registers[processor->link] & processor->address_mask;

	if (processor->link != processor->pc) {
		if (!link_is_unspent(context, return_address))
			return false;
	} else {
		if (!state_read(state, sp, &return_address))
			return false;
		sp += processor->word_size;
		/* It has pushed the frame pointer, and not yet set it. */
		if (return_address == state->registers[processor->fp] && state_read(state, sp, &return_address))
			sp += processor->word_size;
	}
	if (!could_have_called(context, return_address, state->registers[processor->pc]))
		return false;
	land(state, return_address, sp);
	return true;
}

static bool step_by_frame_pointer(const struct guess_context *context)
{
	struct unwind_state *state = context->state;
	const struct processor *processor = state->processor;
	u64 fp, caller_fp, return_address;

	if (!state_register(state, processor->fp, &fp) || fp < state->registers[processor->sp] ||
	    fp % processor->word_size || !state_read(state, fp, &caller_fp) ||
	    !state_read(state, fp + processor->word_size, &return_address))
		return false;
	return_address &= processor->address_mask;
	if (!call_returning_to(context, return_address).found &&
	    !is_sigreturn(state->processor, context->maps, return_address))
		return false;
	land(state, return_address, fp + 2 * processor->word_size);
	state_set(state, processor->fp, caller_fp);
	return true;
}

/*
 * With -X perf, CPython calls its interpreter through a stub that bears the Python function's name. The stub has one
 * word below its return address, and on x86 most versions set no frame pointer.
 */
static bool step_from_python_stub(const struct guess_context *context)
{
	struct unwind_state *state = context->state;
	const struct processor *processor = state->processor;
	u64 sp = state->registers[processor->sp], address, word, return_address;
	const struct map *own = code_map(context, state->registers[processor->pc]);
	const struct map *map = own && dso_is_generated(own->dso) ? code_map(context, context->callee) : NULL;
	const struct symbol *callee =
		map && map->dso->kind == DSO_FILE &&
				dso_address(map->dso, map_offset_of(map, context->callee), &address) ?
			dso_function_at(map->dso, address) :
			NULL;

	if (!callee || !starts_with(callee->linkage_name, "_PyEval_EvalFrameDefault") ||
	    !state_read(state, sp, &word) || !state_read(state, sp + processor->word_size, &return_address) ||
	    !call_returning_to(context, return_address & processor->address_mask).found)
		return false;
	if (state->registers[processor->fp] == sp)
		state_set(state, processor->fp, word);
	land(state, return_address & processor->address_mask, sp + 2 * processor->word_size);
	return true;
}

static bool step_from_signal(struct unwind_state *state)
{
	const struct processor *processor = state->processor;
	u64 sp = state->registers[processor->sp], values[MAX_REGISTERS];

	for (u8 number = 0; number < processor->register_count; number++)
		if (!state_read(state, sp + processor->sigreturn_offsets[number], &values[number]))
			return false;
	for (u8 number = 0; number < processor->register_count; number++)
		state_set(state, number, values[number]);
	return true;
}

/* The dynamic loader's entry point has no rules. */
static bool is_entry_point(const struct guess_context *context, u64 pc)
{
	const struct map *map = code_map(context, pc);
	u64 address;

	return map && map->dso->kind == DSO_FILE && dso_image(map->dso) &&
	       dso_address(map->dso, map_offset_of(map, pc), &address) && map->dso->image->header.e_entry &&
	       address - map->dso->image->header.e_entry < SMALL_FUNCTION / 4;
}

/* A thread starts with a zero frame pointer; but so may any code that has another use for it, with callers above. */
static bool is_outermost(const struct guess_context *context)
{
	struct unwind_state state = *context->state;
	const struct processor *processor = state.processor;
	u64 word;

	if (!state_register(&state, processor->fp, &word) || word || context->interrupted)
		return false;
	for (u64 i = 0;
	     i < OUTERMOST_SCAN && state_read(&state, state.registers[processor->sp] + i * processor->word_size, &word);
	     i++)
		if (call_returning_to(context, word & processor->address_mask).found)
			return false;
	return true;
}

/*
 * Runtimes keep frame pointers, and an unwritten slot on top of such a frame often holds an old return address.
 * Only where compiled code calls a generated function that has no frame do both ways lead to code with rules.
 */
static bool has_generated_frame(const struct guess_context *context)
{
	struct unwind_state leaf = *context->state, framed = *context->state;
	struct guess_context trial = *context;
	const u8 pc = leaf.processor->pc;
	const struct map *map = code_map(context, leaf.registers[pc]);

	trial.state = &framed;
	if (!map || !dso_is_generated(map->dso) || !step_by_frame_pointer(&trial))
		return false;
	trial.state = &leaf;
	return !step_from_leaf(&trial) || !context->has_rule(context->has_rule_context, leaf.registers[pc] - 1) ||
	       !context->has_rule(context->has_rule_context, framed.registers[pc] - 1);
}

enum guess guess_caller(const struct guess_context *context)
{
	struct unwind_state *state = context->state;
	u64 pc = state->registers[state->processor->pc];

	if (is_sigreturn(state->processor, context->maps, pc))
		return step_from_signal(state) ? GUESS_SIGNAL : GUESS_NONE;
	if (is_entry_point(context, pc))
		return GUESS_OUTERMOST;
	if (context->interrupted && !has_generated_frame(context) && step_from_leaf(context))
		return GUESS_LEAF;
	if (!context->interrupted && step_from_python_stub(context))
		return GUESS_STUB;
	if (step_by_frame_pointer(context))
		return GUESS_FRAME_POINTER;
	return is_outermost(context) ? GUESS_OUTERMOST : GUESS_NONE;
}
