#include "record/sleeper.h"

#include "base/file.h"

#include <sys/uio.h>

#define FIRST_READ (32 * KIB)
#define LARGEST_READ MIB

void sleeper_keep_registers(struct sleeper *sleeper, const struct sample_registers *registers)
{
	size_t count = (size_t)__builtin_popcountll(registers->mask);

	if (!registers->values || count > MAX_REGISTERS)
		return;
	sleeper->registers.abi = registers->abi;
	sleeper->registers.mask = registers->mask;
	memcpy(sleeper->registers.values, registers->values, count * sizeof(u64));
}

static size_t position_of(u64 mask, u8 index)
{
	return (size_t)__builtin_popcountll(mask & (BIT(index) - 1));
}

/* The line is "running", or else ends in the stack pointer and the program counter. */
static void learn_registers(struct sleeper *sleeper, const struct thread *thread, const struct unwinder *unwinder)
{
	AUTO_FREE char *line = read_line("/proc/%d/task/%d/syscall", thread->process->pid, thread->tid);
	const char *last = line ? strrchr(line, ' ') : NULL,
		   *before = last ? memrchr(line, ' ', (size_t)(last - line)) : NULL;
	u64 sp = before ? strtoull(before, NULL, 16) : 0, pc = before ? strtoull(last, NULL, 16) : 0;
	u64 abi = process_is_32_bit(thread->process) ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	const struct processor *processor = unwinder->processors[abi == PERF_SAMPLE_REGS_ABI_64];

	if (!processor || !sp || !pc)
		return;

	u8 sp_index = processor->sample_index[processor->sp], pc_index = processor->sample_index[processor->pc];
	u64 mask = BIT(sp_index) | BIT(pc_index);

	sleeper->registers.abi = abi;
	sleeper->registers.mask = mask;
	sleeper->registers.values[position_of(mask, sp_index)] = sp;
	sleeper->registers.values[position_of(mask, pc_index)] = pc;
}

void sleeper_read(struct sleeper *sleeper, const struct thread *thread, struct unwinder *unwinder,
		  struct buffer *scratch)
{
	const struct process *process = thread->process;
	enum stack_outcome outcome = STACK_TOO_DEEP;
	AUTO_VEC u64_vec chain = {0};

	if (!sleeper->registers.abi)
		learn_registers(sleeper, thread, unwinder);

	const struct processor *processor =
		sleeper->registers.abi ? unwinder->processors[sleeper->registers.abi == PERF_SAMPLE_REGS_ABI_64] : NULL;

	for (size_t size = FIRST_READ; processor && outcome == STACK_TOO_DEEP && size <= LARGEST_READ;
	     size *= LARGEST_READ / FIRST_READ) {
		u64 sp = sleeper->registers
				 .values[position_of(sleeper->registers.mask, processor->sample_index[processor->sp])];
		struct iovec here = {buffer_room(scratch, size), size}, there = {(void *)(uintptr_t)sp, size};
		ssize_t got = process_vm_readv(thread->tid, &here, 1, &there, 1, 0);

		if (got <= 0)
			break;
		chain.count = 0;
		outcome = unwinder_walk(
			unwinder, (struct address_space){process->maps, process->maps_version},
			&(struct sample){.cpumode = PERF_RECORD_MISC_KERNEL,
					 .user_registers = {sleeper->registers.abi, sleeper->registers.mask,
							    sleeper->registers.values},
					 .stack = here.iov_base,
					 .stack_room = (u32)size,
					 .stack_size = (u32)got},
			&chain);
	}
	sleeper->chain.count = 0;
	vec_append(&sleeper->chain, chain.at, chain.count);
}
