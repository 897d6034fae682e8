#include "symbol/plt.h"

#define BTI_C 0xd503245f
#define BR_X17 0xd61f0220

/* [bti c] adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; [autia1716] br x17 */
struct plt_stub plt_decode_arm64(struct plt_code code)
{
	struct cursor bytes = code.bytes;
	u32 adrp = cursor_u32(&bytes);
	u64 adrp_address = code.address;

	if (adrp == BTI_C) {
		adrp = cursor_u32(&bytes);
		adrp_address += 4;
	}

	u32 ldr = cursor_u32(&bytes);

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return (struct plt_stub){.size = 4};
	cursor_u32(&bytes);
	if (cursor_u32(&bytes) != BR_X17)
		cursor_u32(&bytes);

	u64 pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

	pages = (pages ^ BIT(20)) - BIT(20);
	return (struct plt_stub){
		.size = (u32)(code.bytes.left - bytes.left),
		.kind = STUB_GOT_SLOT,
		.target = (adrp_address & ~UINT64_C(0xfff)) + (pages << 12) + (u64)(ldr >> 10 & 0xfff) * 8,
	};
}
