#include "symbol/plt.h"

enum { PUSH_IMMEDIATE = 0x68 };

static bool skip(struct cursor *bytes, const char *instruction)
{
	size_t size = strlen(instruction);

	return bytes->left >= size && memcmp(bytes->at, instruction, size) == 0 && cursor_take(bytes, size);
}

/*
 * A stub is [endbr] [mov $index] [bnd] jmp *slot, then a push and a jump if it binds lazily. With indirect branch
 * tracking the lazy half stands alone as endbr, push $index, jmp.
 */
static struct plt_stub decode(struct plt_code code, bool is_64_bit)
{
	struct cursor bytes = code.bytes;
	bool marked = skip(&bytes, is_64_bit ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb");
	struct plt_stub stub = {.size = 16};

	if (marked && skip(&bytes, "\x68")) {
		stub.kind = STUB_RELOCATION_INDEX;
		stub.target = cursor_u32(&bytes) / (is_64_bit ? 1 : sizeof(Elf32_Rel));
		return stub;
	}

	bool loads_index = skip(&bytes, is_64_bit ? "\x41\xbb" : "\xb9") && cursor_take(&bytes, sizeof(u32));

	skip(&bytes, "\xf2");

	bool from_got = !is_64_bit && skip(&bytes, "\xff\xa3");

	if (!from_got && !skip(&bytes, "\xff\x25"))
		return (struct plt_stub){.size = 8};

	s64 displacement = (s32)cursor_u32(&bytes);

	stub.kind = STUB_GOT_SLOT;
	if (is_64_bit)
		stub.target = code.address + (code.bytes.left - bytes.left) + (u64)displacement;
	else
		stub.target = (u32)((from_got ? code.got : 0) + (u64)displacement);
	if (!marked && !loads_index && cursor_u8(&bytes) != PUSH_IMMEDIATE)
		stub.size = 8;
	return stub;
}

struct plt_stub plt_decode_x86_64(struct plt_code code)
{
	return decode(code, true);
}

struct plt_stub plt_decode_i386(struct plt_code code)
{
	return decode(code, false);
}
