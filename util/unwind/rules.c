#include "unwind/rules.h"

#include "unwind/expression.h"

#include <dwarf.h>

void rules_release(struct rules *rules)
{
	if (rules->exception_frames)
		dwarf_cfi_end(rules->exception_frames);
	debug_info_release(&rules->info);
	table_release(&rules->by_address);
}

/* The caller frees it. */
static Dwarf_Frame *frame_at(struct rules *rules, u64 address)
{
	Dwarf_Frame *frame = NULL;

	/* Those of a module are of no use until they are relocated. */
	if (!rules->tried_exception_frames && rules->dso->image && rules->dso->image->header.e_type != ET_REL)
		rules->exception_frames = dwarf_getcfi_elf(rules->dso->image->elf);
	rules->tried_exception_frames = true;
	if (dwarf_cfi_addrframe(rules->exception_frames, address, &frame) == 0)
		return frame;
	if (!rules->tried_debug_frames && debug_info_open(&rules->info, rules->dso, NEED_FRAMES))
		rules->debug_frames = dwarf_getcfi(rules->info.main.dwarf);
	rules->tried_debug_frames = true;
	return dwarf_cfi_addrframe(rules->debug_frames, address, &frame) == 0 ? frame : NULL;
}

enum whereabouts { UNREADABLE, UNDEFINED, UNCHANGED, ELSEWHERE };

/* `storage` is where libdw builds a short expression. */
static enum whereabouts find_register(Dwarf_Frame *frame, int number, Dwarf_Op storage[3], struct expression *place)
{
	if (dwarf_frame_register(frame, number, storage, &place->operations, &place->count))
		return UNREADABLE;
	return place->count ? ELSEWHERE : place->operations ? UNDEFINED : UNCHANGED;
}

/* False unless the register is unchanged or saved near the frame's address. */
static bool find_saved(Dwarf_Frame *frame, int number, int16_t *offset)
{
	Dwarf_Op storage[3];
	struct expression place;
	enum whereabouts found = find_register(frame, number, storage, &place);

	if (found != ELSEWHERE)
		return found != UNREADABLE;
	if (place.count != 2 || place.operations[0].atom != DW_OP_call_frame_cfa ||
	    place.operations[1].atom != DW_OP_plus_uconst)
		return false;
	*offset = (int16_t)place.operations[1].number;
	return *offset && *offset == (s64)place.operations[1].number;
}

static struct rule simplify(Dwarf_Frame *frame, const struct processor *processor)
{
	const struct rule general = {.kind = RULE_GENERAL};
	bool signal = false;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &signal);
	struct expression address, place;
	Dwarf_Op storage[3];
	struct rule rule = {0};

	if (find_register(frame, return_column, storage, &place) == UNDEFINED)
		return (struct rule){.kind = RULE_OUTERMOST};
	if (signal)
		return (struct rule){.kind = RULE_SIGNAL};
	if (return_column != processor->link || dwarf_frame_cfa(frame, &address.operations, &address.count) ||
	    address.count != 1 || address.operations->atom != DW_OP_bregx)
		return general;

	u64 base = address.operations->number;

	/* Only longjmp and its kin give sp a rule of its own; libdw's default for it is the frame's address. */
	if (find_register(frame, processor->sp, storage, &place) == ELSEWHERE &&
	    (place.count != 2 || place.operations[1].atom != DW_OP_stack_value))
		return general;
	rule.kind = base == processor->sp ? RULE_FROM_SP : RULE_FROM_FP;
	rule.frame_offset = (s32)address.operations->number2;
	if ((base != processor->sp && base != processor->fp) || rule.frame_offset != (s64)address.operations->number2 ||
	    !find_saved(frame, return_column, &rule.return_offset) ||
	    !find_saved(frame, processor->fp, &rule.fp_offset))
		return general;
	/*
	 * No function saves its return address in its caller's frame. Up to glibc 2.36 at least, the rules of arm64's
	 * _dl_runtime_resolve leave out the part of the frame that the PLT pushes, which ends with that address.
	 */
	if (rule.return_offset > 0 && !rule.fp_offset && processor->link != processor->pc) {
		rule.frame_offset = (s32)((u32)rule.frame_offset + (u32)rule.return_offset + processor->word_size);
		rule.return_offset = (int16_t)-processor->word_size;
	}
	return rule;
}

struct rule rules_at(struct rules *rules, const struct processor *processor, u64 address)
{
	struct rule *rule = &table_get(&rules->by_address, address)->rule;

	if (rule->kind == RULE_UNREAD) {
		AUTO_FREE Dwarf_Frame *frame = frame_at(rules, address);

		*rule = frame ? simplify(frame, processor) : (struct rule){.kind = RULE_NONE};
	}
	return *rule;
}

bool rules_frame_address(struct rules *rules, u64 address, u64 *number, s64 *offset)
{
	AUTO_FREE Dwarf_Frame *frame = frame_at(rules, address);
	struct expression place;

	if (!frame || dwarf_frame_cfa(frame, &place.operations, &place.count) || place.count != 1 ||
	    place.operations->atom != DW_OP_bregx)
		return false;
	*number = place.operations->number;
	*offset = (s64)place.operations->number2;
	return true;
}

bool rules_step(struct rules *rules, u64 address, struct unwind_state *state, bool *interrupted)
{
	const struct processor *processor = state->processor;
	AUTO_FREE Dwarf_Frame *frame = frame_at(rules, address);
	int return_column = frame ? dwarf_frame_info(frame, NULL, NULL, interrupted) : -1;
	struct unwind_state caller = *state;
	struct expression place;
	u64 frame_address, value = 0;

	if (return_column < 0 || return_column >= processor->register_count ||
	    dwarf_frame_cfa(frame, &place.operations, &place.count) ||
	    !expression_evaluate(place, state, 0, &frame_address))
		return false;
	state_set(&caller, processor->sp, frame_address);
	for (u8 number = 0; number < processor->register_count; number++) {
		Dwarf_Op storage[3];

		/* libdw calls some registers undefined that the ABI preserves, so those too keep their values. */
		if (find_register(frame, number, storage, &place) != ELSEWHERE)
			continue;
		if (expression_fetch(place, state, frame_address, &value))
			state_set(&caller, number, value);
		else if (number == return_column || number == processor->sp)
			return false;
		else if (state->missed_address >= state->registers[processor->sp])
			caller.known &= ~BIT(number);
		/* A slot below sp has been popped already, so the register has its value back. */
		state->missed_address = 0;
	}
	if (!state_register(&caller, (u64)return_column, &value)) {
		state->missed_register = true;
		return false;
	}
	state_set(&caller, processor->pc, value);
	*state = caller;
	return true;
}
