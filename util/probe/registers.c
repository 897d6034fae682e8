#include "probe/registers.h"

#include "base/text.h"

#include <ctype.h>
#include <elf.h>

static const struct register_set x86_64 = {
	8,
	{"%ax", "%dx", "%cx", "%bx", "%si", "%di", "%bp", "%sp", "%r8", "%r9", "%r10", "%r11", "%r12", "%r13", "%r14",
	 "%r15"},
	6,
	{5, 4, 1, 2, 8, 9},
};

static const struct register_set x86_32 = {4, {"%ax", "%cx", "%dx", "%bx", "%sp", "%bp", "%si", "%di"}};

static const struct register_set arm64 = {
	8,
	{"%x0",	 "%x1",	 "%x2",	 "%x3",	 "%x4",	 "%x5",	 "%x6",	 "%x7",	 "%x8",	 "%x9",	 "%x10",
	 "%x11", "%x12", "%x13", "%x14", "%x15", "%x16", "%x17", "%x18", "%x19", "%x20", "%x21",
	 "%x22", "%x23", "%x24", "%x25", "%x26", "%x27", "%x28", "%x29", "%lr",	 "%sp"},
	8,
	{0, 1, 2, 3, 4, 5, 6, 7},
};

const struct register_set *register_set_for(u16 machine)
{
	return machine == EM_X86_64 ? &x86_64 : machine == EM_386 ? &x86_32 : machine == EM_AARCH64 ? &arm64 : NULL;
}

const char *register_name(const struct register_set *set, u64 number)
{
	return number < ARRAY_SIZE(set->names) ? set->names[number] : NULL;
}

const char *register_in_assembly(const struct register_set *set, const char *spelling)
{
	spelling += *spelling == '%';
	if (*spelling && strchr(set == &arm64 ? "xw" : "r", *spelling) && isdigit((u8)spelling[1]))
		return register_name(set, strtoul(spelling + 1, NULL, 10));
	spelling += *spelling == 'r' || *spelling == 'e';
	for (u64 number = 0; register_name(set, number); number++) {
		const char *name = set->names[number] + 1;
		bool low_byte = name[1] == 'x' ?
					spelling[0] == name[0] && string_equal(spelling + 1, "l") :
					starts_with(spelling, name) && string_equal(spelling + strlen(name), "l");

		if (string_equal(spelling, name) || low_byte)
			return set->names[number];
	}
	return NULL;
}
