#include "unwind/processor.h"

#include <endian.h>

static u32 last_instruction(const u8 *code)
{
	return le32toh(*(const loose_u32 *)(code + LONGEST_CALL - sizeof(u32)));
}

static struct call_site call_before(const u8 *code)
{
	u32 instruction = last_instruction(code);

	if (instruction >> 26 == 0x25) /* bl, whose offset counts from itself */
		return (struct call_site){true, true, (s64)((s32)(instruction << 6) / 16) - 4};
	/* blr, and its forms that authenticate the target */
	return (struct call_site){(instruction & 0xfefff000) == 0xd63f0000};
}

static bool system_call_before(const u8 *code)
{
	return last_instruction(code) == 0xd4000001;
}

/* x0 to x30, sp and pc follow the siginfo, the start of the ucontext and the fault address. */
#define SAVED(index) (312 + 8 * (index))
#define SAME(index) (index)
#define EIGHT(each, from)                                                                                     \
	each(from), each((from) + 1), each((from) + 2), each((from) + 3), each((from) + 4), each((from) + 5), \
		each((from) + 6), each((from) + 7)
#define ALL_REGISTERS(each) EIGHT(each, 0), EIGHT(each, 8), EIGHT(each, 16), EIGHT(each, 24), each(32)

const struct processor processor_arm64 = {
	.word_size = 8,
	.register_count = 33,
	.sp = 31,
	.fp = 29,
	.pc = 32,
	.link = 30,
	.address_mask = BIT(48) - 1,
	.sample_mask = BIT(33) - 1,
	.sample_index = {ALL_REGISTERS(SAME)},
	.call_before = call_before,
	.system_call_before = system_call_before,
	.sigreturn_code = "\x68\x11\x80\xd2\x01\x00\x00\xd4", /* mov x8, #139; svc #0 */
	.sigreturn_size = 8,
	.sigreturn_offsets = {ALL_REGISTERS(SAVED)},
};
