#include "unwind/processor.h"

enum { CALL_RELATIVE = 0xe8, GROUP_5 = 0xff, GROUP_5_CALL = 2 };

/* The length of "call *operand", from its ModRM and SIB bytes. */
static int indirect_call_length(u8 modrm, u8 sib)
{
	int mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == 4;
	bool absolute = mode == 0 && (has_sib ? (sib & 7) == 5 : base == 5);

	return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

static struct call_site call_before(const u8 *code)
{
	const u8 *end = code + LONGEST_CALL;
	s32 displacement = (s32)((u32)end[-4] | (u32)end[-3] << 8 | (u32)end[-2] << 16 | (u32)end[-1] << 24);

	if (end[-5] == CALL_RELATIVE)
		return (struct call_site){true, true, displacement};
	for (int length = 2; length < LONGEST_CALL; length++) {
		const u8 *start = end - length;

		if (start[0] == GROUP_5 && (start[1] >> 3 & 7) == GROUP_5_CALL &&
		    indirect_call_length(start[1], length > 2 ? start[2] : 0) == length)
			return (struct call_site){true};
	}
	return (struct call_site){false};
}

static bool system_call_before(const u8 *code)
{
	const u8 *last = code + LONGEST_CALL - 2;

	return memcmp(last, "\x0f\x05", 2) == 0 || memcmp(last, "\xcd\x80", 2) == 0;
}

/* A ucontext_t's registers start 40 bytes in. */
#define SAVED(index) (40 + 8 * (index))

const struct processor processor_x86_64 = {
	.word_size = 8,
	.register_count = 17,
	.sp = 7,
	.fp = 6,
	.pc = 16,
	.link = 16,
	.address_mask = UINT64_MAX,
	.sample_mask = 0xff0fff,
	/* ax dx cx bx si di bp sp r8..r15 ip */
	.sample_index = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
	.frame_record_on_top = true,
	.call_before = call_before,
	.system_call_before = system_call_before,
	.sigreturn_code = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", /* mov $15, %rax; syscall */
	.sigreturn_size = 9,
	.sigreturn_offsets = {SAVED(13), SAVED(12), SAVED(14), SAVED(11), SAVED(9), SAVED(8), SAVED(10), SAVED(15),
			      SAVED(0), SAVED(1), SAVED(2), SAVED(3), SAVED(4), SAVED(5), SAVED(6), SAVED(7),
			      SAVED(16)},
};

const struct processor processor_i386 = {
	.word_size = 4,
	.register_count = 9,
	.sp = 4,
	.fp = 5,
	.pc = 8,
	.link = 8,
	.address_mask = UINT32_MAX,
	.sample_mask = 0xffff,
	/* ax cx dx bx sp bp si di ip */
	.sample_index = {0, 2, 3, 1, 7, 6, 4, 5, 8},
	.frame_record_on_top = true,
	.call_before = call_before,
	.system_call_before = system_call_before,
};
