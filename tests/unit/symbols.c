/* From an address to a name: symbol tables, address spaces, demangling and PLT stubs. */
#include "unit.h"

#include "symbol/demangle.h"
#include "symbol/map-groups.h"
#include "symbol/plt.h"

#define AUTO_SYMTAB AUTO(symtab_release) struct symtab

enum { SPACE = 256 };

static const char *name_at(const struct symtab *symtab, u64 address)
{
	const struct symtab_entry *entry = symtab_find(symtab, address);

	return entry ? entry->name : "";
}

START_TEST(symtab_finds_the_covering_symbol_that_starts_last)
{
	u64 seed = (u64)_i;
	u32 sizes[SPACE] = {0};
	AUTO_SYMTAB symtab = {0};

	for (int i = 0; i < 30; i++) {
		u32 start = random_below(&seed, SPACE);

		if (sizes[start])
			continue;
		sizes[start] = 1 + random_below(&seed, 4U << _i);
		symtab_add(&symtab, "name", start, sizes[start], false, BINDING_GLOBAL);
	}
	symtab_finish(&symtab);
	for (u64 address = 0; address < SPACE; address++) {
		const struct symtab_entry *found = symtab_find(&symtab, address);
		u64 expected = SPACE;

		for (u64 start = 0; start <= address; start++)
			expected = address < start + sizes[start] ? start : expected;
		REQUIRE((found ? found->start : SPACE) == expected);
	}
}
END_TEST

START_TEST(a_label_ends_at_its_limit_or_the_next_symbol_and_splits_nothing)
{
	AUTO_SYMTAB symtab = {0};

	symtab_add(&symtab, "first", 0, 100, true, BINDING_GLOBAL);
	symtab_add(&symtab, "function", 10, 10, false, BINDING_LOCAL);
	symtab_add(&symtab, "inside", 15, 100, true, BINDING_GLOBAL);
	symtab_add(&symtab, "last", 30, 5, true, BINDING_GLOBAL);
	symtab_finish(&symtab);
	ck_assert_str_eq(name_at(&symtab, 9), "first");
	ck_assert_str_eq(name_at(&symtab, 19), "function");
	ck_assert_str_eq(name_at(&symtab, 20), "");
	ck_assert_str_eq(name_at(&symtab, 34), "last");
	ck_assert_str_eq(name_at(&symtab, 35), "");
}
END_TEST

/* The better name comes first. */
static const struct alias {
	const char *name;
	enum binding binding;
} aliases[][2] = {
	{{"read", BINDING_WEAK}, {"__read", BINDING_GLOBAL}},
	{{"_public", BINDING_GLOBAL}, {"hidden", BINDING_LOCAL}},
	{{"free@@GLIBC_2.2.5", BINDING_GLOBAL}, {"cfree@GLIBC_2.2.5", BINDING_GLOBAL}},
	{{"strong", BINDING_GLOBAL}, {"weak", BINDING_WEAK}},
	{{"open", BINDING_WEAK}, {"open64", BINDING_WEAK}},
};

START_TEST(the_public_alias_wins_in_either_order)
{
	for (int first = 0; first < 2; first++) {
		AUTO_SYMTAB symtab = {0};

		symtab_add(&symtab, aliases[_i][first].name, 16, 8, false, aliases[_i][first].binding);
		symtab_add(&symtab, aliases[_i][!first].name, 16, 8, false, aliases[_i][!first].binding);
		symtab_finish(&symtab);
		ck_assert_str_eq(name_at(&symtab, 16), aliases[_i][0].name);
	}
}
END_TEST

struct modelled_space {
	struct map_groups *groups;
	struct {
		struct dso *dso;
		u64 offset;
	} bytes[SPACE];
};

static void check_space(const struct modelled_space *space)
{
	for (u64 address = 0; address < SPACE; address++) {
		const struct map *map = map_groups_find(space->groups, address);

		REQUIRE((map ? map->dso : NULL) == space->bytes[address].dso);
		REQUIRE(!map || map_offset_of(map, address) == space->bytes[address].offset);
	}
}

START_TEST(address_spaces_agree_with_a_map_of_every_byte)
{
	static struct dso dsos[3];
	struct modelled_space spaces[2] = {0};
	u64 seed = (u64)_i;

	for (int turn = 0; turn < 500; turn++) {
		u32 which = random_below(&seed, 2), dso = random_below(&seed, 4);
		struct modelled_space *space = &spaces[which];
		u64 start = random_below(&seed, SPACE), end = start + random_below(&seed, 2U << _i);
		struct map map = {start, MIN(end, SPACE), random_below(&seed, 1000), dso ? &dsos[dso - 1] : NULL};

		if (!random_below(&seed, 20)) {
			map_groups_put(space->groups);
			*space = spaces[!which];
			map_groups_share(space->groups);
		}
		map_groups_insert(&space->groups, &map);
		for (u64 address = map.start; address < map.end; address++) {
			space->bytes[address].dso = map.dso;
			space->bytes[address].offset = map.offset + address - map.start;
		}
		check_space(&spaces[0]);
		check_space(&spaces[1]);
	}
	map_groups_put(spaces[0].groups);
	map_groups_put(spaces[1].groups);
}
END_TEST

static const struct {
	const char *linkage_name;
	enum name_form form;
	const char *expected;
} names[] = {
	{"main", NAME_FULL, "main"},
	{"", NAME_SHORT, ""},
	{"memcpy@@GLIBC_2.14", NAME_SHORT, "memcpy"},
	{"_ZN2ns4workEi", NAME_MANGLED, "_ZN2ns4workEi"},
	{"_ZN2ns4workEi", NAME_SHORT, "ns::work"},
	{"_ZN2ns4workEi.cold", NAME_FULL, "ns::work(int) [clone .cold]"},
	{"_ZN2ns4workEi.llvm.123", NAME_FULL, "ns::work(int)"},
	{"_Znwm@plt", NAME_SHORT, "operator new@plt"},
	{"_ZN4core3fmt5write17h0123456789abcdefE", NAME_SHORT, "core::fmt::write"},
	{"_RNvCs1234_7mycrate4work", NAME_SHORT, "mycrate::work"},
	{"_Z999short", NAME_FULL, "_Z999short"},
	{"_R", NAME_FULL, "_R"},
	{"_RNvMINvC1a1fFGZZZZZZZZZZ_EuEu1g", NAME_SHORT, "_RNvMINvC1a1fFGZZZZZZZZZZ_EuEu1g"},
	{"_RNvC1a13CFGBuilder_go", NAME_SHORT, "a::CFGBuilder_go"},
};

START_TEST(names_are_demangled)
{
	AUTO_BUFFER text = {0};

	demangle(&text, names[_i].linkage_name, names[_i].form);
	ck_assert_str_eq(buffer_string(&text), names[_i].expected);
}
END_TEST

START_TEST(a_name_that_would_expand_without_end_stays_mangled)
{
	AUTO_BUFFER name = {0};
	AUTO_BUFFER text = {0};

	/* Each parameter is a pair of the one before. */
	buffer_add_string(&name, "_Z1f1PIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buffer_add_format(&name, "S_IS%c_S%c_E", *digit, *digit);
	demangle(&text, buffer_string(&name), NAME_FULL);
	ck_assert_str_eq(buffer_string(&text), name.at);
}
END_TEST

#define CODE(bytes) bytes, sizeof(bytes) - 1
#define ARM64_LOAD "\x11\x0e\x40\xf9\x10\x62\x00\x91" /* ldr x17, [x16, 24]; add x16, x16, 24 */
#define ARM64_JUMP "\x20\x02\x1f\xd6"

enum { STUB_ADDRESS = 0x10ffc, GOT_ADDRESS = 0x40000 };

static const struct {
	plt_decoder *decode;
	const char *bytes;
	size_t size;
	struct plt_stub expected;
} stubs[] = {
	/* jmp *0x100(%rip); push; jmp */
	{plt_decode_x86_64, CODE("\xff\x25\0\1\0\0\x68\0\0\0\0\xe9\0\0\0\0"), {16, STUB_GOT_SLOT, 0x11102}},
	/* jmp *-0x10(%rip); nop */
	{plt_decode_x86_64, CODE("\xff\x25\xf0\xff\xff\xff\x66\x90"), {8, STUB_GOT_SLOT, 0x10ff2}},
	/* endbr64; bnd jmp *0x100(%rip); nop */
	{plt_decode_x86_64, CODE("\xf3\x0f\x1e\xfa\xf2\xff\x25\0\1\0\0\x0f\x1f\x44\0\0"), {16, STUB_GOT_SLOT, 0x11107}},
	/* endbr64; push $3; jmp */
	{plt_decode_x86_64, CODE("\xf3\x0f\x1e\xfa\x68\3\0\0\0\xe9\0\0\0\0\x66\x90"), {16, STUB_RELOCATION_INDEX, 3}},
	/* endbr64; mov $3, %r11d; jmp *0x100(%rip) */
	{plt_decode_x86_64, CODE("\xf3\x0f\x1e\xfa\x41\xbb\3\0\0\0\xff\x25\0\1\0\0"), {16, STUB_GOT_SLOT, 0x1110c}},
	/* push 0x100(%rip), which starts the table */
	{plt_decode_x86_64, CODE("\xff\x35\0\1\0\0\xff\x25\0\1\0\0"), {8, STUB_NONE, 0}},
	/* jmp *0xc(%ebx); push */
	{plt_decode_i386, CODE("\xff\xa3\x0c\0\0\0\x68\0\0\0\0"), {16, STUB_GOT_SLOT, 0x4000c}},
	/* jmp *0x804c00c; push */
	{plt_decode_i386, CODE("\xff\x25\x0c\xc0\x04\x08\x68\0\0\0\0"), {16, STUB_GOT_SLOT, 0x804c00c}},
	/* endbr32; push $24 */
	{plt_decode_i386, CODE("\xf3\x0f\x1e\xfb\x68\x18\0\0\0"), {16, STUB_RELOCATION_INDEX, 3}},
	/* adrp x16, 5 pages on */
	{plt_decode_arm64, CODE("\x30\0\0\xb0" ARM64_LOAD ARM64_JUMP), {16, STUB_GOT_SLOT, 0x15018}},
	/* adrp x16, 1 page back */
	{plt_decode_arm64, CODE("\xf0\xff\xff\xf0" ARM64_LOAD ARM64_JUMP), {16, STUB_GOT_SLOT, 0xf018}},
	/* bti c; adrp, which is on the next page; autia1716 */
	{plt_decode_arm64,
	 CODE("\x5f\x24\x03\xd5\x30\0\0\xb0" ARM64_LOAD "\x9f\x21\x03\xd5" ARM64_JUMP),
	 {24, STUB_GOT_SLOT, 0x16018}},
	/* nop */
	{plt_decode_arm64, CODE("\x1f\x20\x03\xd5" ARM64_LOAD), {4, STUB_NONE, 0}},
};

START_TEST(plt_stubs_are_decoded)
{
	struct plt_stub stub = stubs[_i].decode(
		(struct plt_code){cursor_over(stubs[_i].bytes, stubs[_i].size), STUB_ADDRESS, GOT_ADDRESS});

	ck_assert_int_eq(stub.kind, stubs[_i].expected.kind);
	ck_assert_uint_eq(stub.size, stubs[_i].expected.size);
	ck_assert_uint_eq(stub.target, stubs[_i].expected.target);
}
END_TEST

START_TEST(a_cut_stub_is_stepped_over_and_not_read_past)
{
	for (size_t size = 1; size < stubs[_i].size; size++) {
		AUTO_FREE void *bytes = memory_copy(stubs[_i].bytes, size);

		REQUIRE(stubs[_i].decode((struct plt_code){cursor_over(bytes, size), STUB_ADDRESS, GOT_ADDRESS}).size);
	}
}
END_TEST

void add_symbol_tests(TCase *tests)
{
	add_property_test(tests, symtab_finds_the_covering_symbol_that_starts_last);
	tcase_add_test(tests, a_label_ends_at_its_limit_or_the_next_symbol_and_splits_nothing);
	add_table_test(tests, the_public_alias_wins_in_either_order, aliases);
	add_property_test(tests, address_spaces_agree_with_a_map_of_every_byte);
	add_table_test(tests, names_are_demangled, names);
	tcase_add_test(tests, a_name_that_would_expand_without_end_stays_mangled);
	add_table_test(tests, plt_stubs_are_decoded, stubs);
	add_table_test(tests, a_cut_stub_is_stepped_over_and_not_read_past, stubs);
}
