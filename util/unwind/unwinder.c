#include "unwind/unwinder.h"

#include "symbol/plt.h"
#include "unwind/guess.h"

#include <sys/utsname.h>

enum {
	CACHE_BITS = 14,
	MAX_CHAIN = 7800, /* with the rest of a sample, still fits in a record */
};

enum code_kind { CODE_UNMAPPED, CODE_UNAVAILABLE, CODE_GENERATED, CODE_FROM_FILE };

struct cached_rule {
	u64 address;
	u64 link_address;
	u32 version; /* 0, which has no maps, marks an empty entry: it reads as unmapped */
	u32 dso_id;
	struct rule rule;
	u8 code;
	bool trampoline; /* that a signal handler returns to */
};

struct walk {
	struct unwinder *unwinder;
	struct address_space space;
	struct unwind_state state;
	bool thorough;	  /* every register is followed, not just sp and fp */
	bool interrupted; /* the current frame made no call: it is the innermost, or below a signal handler */
	bool sp_unsure;	  /* the last step was by frame pointer, where that does not tell the caller's sp */
};

void unwinder_init(struct unwinder *unwinder, const char *machine)
{
	struct utsname here = {0};

	uname(&here);
	machine = *machine ? machine : here.machine;
	*unwinder = (struct unwinder){
		{processor_for(machine, PERF_SAMPLE_REGS_ABI_32), processor_for(machine, PERF_SAMPLE_REGS_ABI_64)}};
}

void unwinder_release(struct unwinder *unwinder)
{
	vec_each (rules, &unwinder->by_dso) {
		if (*rules)
			rules_release(*rules);
		free(*rules);
	}
	vec_release(&unwinder->by_dso);
	free(unwinder->cache);
}

static struct rules *rules_of(struct unwinder *unwinder, struct dso *dso)
{
	vec_grow_zeroed(&unwinder->by_dso, dso->id + 1);
	if (!unwinder->by_dso.at[dso->id]) {
		unwinder->by_dso.at[dso->id] = NEW(struct rules);
		unwinder->by_dso.at[dso->id]->dso = dso;
	}
	return unwinder->by_dso.at[dso->id];
}

static void fill_entry(const struct walk *walk, struct cached_rule *entry, u64 address)
{
	const struct map *map = map_groups_find(walk->space.maps, address);

	*entry = (struct cached_rule){address, .version = walk->space.version, .rule.kind = RULE_NONE};
	if (!map || !map->executable)
		return;
	entry->code = dso_is_generated(map->dso) ? CODE_GENERATED : CODE_UNAVAILABLE;
	if (entry->code == CODE_GENERATED || !dso_image(map->dso) ||
	    !dso_address(map->dso, map_offset_of(map, address), &entry->link_address))
		return;
	entry->code = CODE_FROM_FILE;
	entry->dso_id = map->dso->id;
	entry->rule = rules_at(rules_of(walk->unwinder, map->dso), walk->state.processor, entry->link_address);
	entry->trampoline =
		entry->rule.kind == RULE_SIGNAL ||
		(entry->rule.kind == RULE_NONE && is_sigreturn(walk->state.processor, walk->space.maps, address));
}

/* Valid until the next call. */
ALWAYS_INLINE const struct cached_rule *code_at(const struct walk *walk, u64 address)
{
	struct cached_rule *entry =
		&walk->unwinder->cache[(address + ((u64)walk->space.version << 20)) * 0x9e3779b97f4a7c15 >>
				       (64 - CACHE_BITS)];

	if (unlikely(entry->address != address || entry->version != walk->space.version))
		fill_entry(walk, entry, address);
	return entry;
}

ALWAYS_INLINE bool step_simply(struct walk *walk, struct rule rule)
{
	struct unwind_state *state = &walk->state;
	const struct processor *processor = state->processor;
	u64 sp = state->registers[processor->sp], frame = sp, pc;

	if (rule.kind == RULE_FROM_FP && !state_register(state, processor->fp, &frame))
		return false;
	frame += (u64)rule.frame_offset;
	/* A function that saves its frame pointer points it at that slot, which shows where the frame is. */
	if (unlikely(walk->sp_unsure) && rule.kind == RULE_FROM_SP) {
		if (!rule.fp_offset)
			return false;
		frame = state->registers[processor->fp] - (u64)rule.fp_offset;
	}
	if (!(rule.return_offset ? state_read(state, frame + (u64)rule.return_offset, &pc) :
				   state_register(state, processor->link, &pc)))
		return false;
	state->known = (state->known & BIT(processor->fp)) | BIT(processor->sp) | BIT(processor->pc);
	/* In an epilogue the slot is below sp, and the register has its value back. */
	if (rule.fp_offset && frame + (u64)rule.fp_offset >= sp) {
		if (!state_read(state, frame + (u64)rule.fp_offset, &state->registers[processor->fp]))
			return false;
		state->known |= BIT(processor->fp);
	}
	state->registers[processor->sp] = frame;
	state->registers[processor->pc] = pc;
	return true;
}

static bool has_rule_at(void *context, u64 address)
{
	return code_at(context, address)->rule.kind != RULE_NONE;
}

static enum stack_outcome failure(const struct walk *walk, const struct sample *sample)
{
	const struct unwind_state *state = &walk->state;
	u64 beyond = state->missed_address - state->stack_start;

	/* No stack is this large, so an address further off was a wrong guess. */
	if (!state->missed_address || beyond > 64 * MIB)
		return STACK_NO_RULES;
	walk->unwinder->missed_address = state->missed_address;
	walk->unwinder->copy_end = state->stack_start + state->stack_size;
	return sample->stack_size < sample->stack_room || !sample->stack_size ? STACK_HOLE : STACK_TOO_DEEP;
}

static bool step_without_rules(struct walk *walk, u64 callee, bool *outermost)
{
	enum guess guess = guess_caller(
		&(struct guess_context){&walk->state, walk->space.maps, walk->interrupted, callee, has_rule_at, walk});

	*outermost = guess == GUESS_OUTERMOST;
	walk->interrupted = guess == GUESS_SIGNAL;
	walk->sp_unsure = guess == GUESS_FRAME_POINTER && !walk->state.processor->frame_record_on_top;
	return guess != GUESS_NONE && guess != GUESS_OUTERMOST;
}

/* A handler returns to a trampoline's first byte. No call comes before it, and its rule need not cover that byte. */
ALWAYS_INLINE const struct cached_rule *code_of_frame(struct walk *walk, u64 pc)
{
	const struct cached_rule *code = code_at(walk, pc - !walk->interrupted);

	if (likely(code->rule.kind != RULE_NONE && code->rule.kind != RULE_SIGNAL) || walk->interrupted ||
	    code->code != CODE_FROM_FILE)
		return code;
	walk->interrupted = code_at(walk, pc)->trampoline;
	return code_at(walk, pc - !walk->interrupted);
}

static enum stack_outcome walk_stack(struct walk *walk, const struct sample *sample, u64_vec *chain)
{
	struct unwind_state *state = &walk->state;
	const struct processor *processor = state->processor;

	for (bool first = true;; first = false) {
		u64 pc = state->registers[processor->pc] &= processor->address_mask,
		    sp = state->registers[processor->sp];
		const struct cached_rule *code = code_of_frame(walk, pc);
		bool stepped, outermost = false, made_no_call = walk->interrupted;

		if (unlikely(code->code == CODE_UNMAPPED) && !first)
			return pc ? STACK_UNKNOWN_CODE : STACK_WHOLE;
		if (unlikely(chain->count >= MAX_CHAIN))
			return STACK_TOO_DEEP;
		if (unlikely(walk->interrupted))
			chain->at[chain->count++] = (u64)PERF_CONTEXT_USER;
		chain->at[chain->count++] = pc;
		if (likely(code->rule.kind == RULE_FROM_SP || code->rule.kind == RULE_FROM_FP) &&
		    (!walk->thorough || walk->sp_unsure)) {
			stepped = step_simply(walk, code->rule);
			walk->interrupted = walk->sp_unsure = false;
		} else if (code->rule.kind == RULE_OUTERMOST) {
			return STACK_WHOLE;
		} else if (code->code < CODE_GENERATED) {
			return STACK_UNKNOWN_CODE;
		} else if (code->rule.kind == RULE_NONE) {
			stepped = step_without_rules(walk, chain->at[chain->count - 2], &outermost);
		} else {
			stepped = !walk->sp_unsure && rules_step(walk->unwinder->by_dso.at[code->dso_id],
								 code->link_address, state, &walk->interrupted);
		}
		if (unlikely(!stepped))
			return outermost ? STACK_WHOLE : failure(walk, sample);
		/* Callers are higher up, but for a leaf that has no frame, and a handler on another stack. */
		if (unlikely(state->registers[processor->sp] < sp + !made_no_call) && !walk->interrupted)
			return STACK_NO_RULES;
	}
}

static bool load_state(struct unwind_state *state, const struct processor *processor, const struct sample *sample)
{
	const struct sample_registers *given = &sample->user_registers;
	const u64 essential = BIT(processor->sp) | BIT(processor->pc);
	u64 by_index[64];

	*state =
		(struct unwind_state){.processor = processor, .stack = sample->stack, .stack_size = sample->stack_size};
	for (u64 left = given->mask, i = 0; left; left &= left - 1)
		by_index[__builtin_ctzll(left)] = given->values[i++];
	for (u8 number = 0; number < processor->register_count; number++) {
		u8 index = processor->sample_index[number];

		if (given->mask & BIT(index))
			state_set(state, number,
				  processor->word_size == sizeof(u32) ? (u32)by_index[index] : by_index[index]);
	}
	state->stack_start = state->registers[processor->sp];
	return (state->known & essential) == essential;
}

/* In exec and exit the registers are left over from a program whose memory has gone. */
static bool program_is_gone(const struct walk *walk, const struct sample *sample)
{
	u64 pc = walk->state.registers[walk->state.processor->pc];
	const u8 *code = sample->stack_size ? NULL : map_groups_code(walk->space.maps, pc - LONGEST_CALL, LONGEST_CALL);

	return sample->cpumode != PERF_RECORD_MISC_USER && !sample->stack_size &&
	       (code ? walk->state.processor->system_call_before(code) : code_at(walk, pc)->code == CODE_UNMAPPED);
}

static const struct processor *prepare_for(struct unwinder *unwinder, const struct sample *sample)
{
	if (!unwinder->cache)
		unwinder->cache = memory_zeroed(BIT(CACHE_BITS), sizeof(*unwinder->cache));
	return unwinder->processors[sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_64];
}

u64 unwinder_leaf_caller(struct unwinder *unwinder, struct address_space space, const struct sample *sample, u64 pc)
{
	const struct processor *processor = prepare_for(unwinder, sample);
	struct walk walk = {unwinder, space};
	u64 link;

	if (!processor || processor->link == processor->pc || sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_NONE)
		return 0;
	load_state(&walk.state, processor, sample);

	const struct cached_rule *code = code_at(&walk, pc);
	bool is_leaf = code->rule.kind == RULE_NONE ?
			       code->code == CODE_FROM_FILE &&
				       plt_contains(unwinder->by_dso.at[code->dso_id]->dso->image, code->link_address) :
			       code->rule.kind == RULE_FROM_SP && !code->rule.return_offset;

	return is_leaf && state_register(&walk.state, processor->link, &link) ? link & processor->address_mask : 0;
}

enum stack_outcome unwinder_walk(struct unwinder *unwinder, struct address_space space, const struct sample *sample,
				 u64_vec *chain)
{
	const struct processor *processor = prepare_for(unwinder, sample);
	enum stack_outcome outcome = STACK_NO_RULES;
	struct walk walk = {unwinder, space, .interrupted = true};
	size_t start = chain->count;

	if (sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_NONE)
		return STACK_WHOLE;
	vec_reserve(chain, MAX(start, MAX_CHAIN) + 4);
	if (processor && load_state(&walk.state, processor, sample)) {
		if (program_is_gone(&walk, sample))
			return STACK_WHOLE;
		outcome = walk_stack(&walk, sample, chain);
	}
	if (outcome != STACK_WHOLE && walk.state.missed_register) {
		walk = (struct walk){unwinder, space, .thorough = true, .interrupted = true};
		chain->count = start;
		load_state(&walk.state, processor, sample);
		outcome = walk_stack(&walk, sample, chain);
	}
	if (chain->count == start) {
		chain->at[chain->count++] = (u64)PERF_CONTEXT_USER;
		if (sample->cpumode == PERF_RECORD_MISC_USER)
			chain->at[chain->count++] = sample->ip;
	}
	if (outcome != STACK_WHOLE)
		chain->at[chain->count++] = TRUNCATION_MARK;
	return outcome;
}
