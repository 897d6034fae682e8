/* Reading bytes and text that come from outside, and writing numbers. */
#include "unit.h"

#include "base/cursor.h"
#include "base/text.h"

START_TEST(cursor_reads_both_byte_orders)
{
	struct cursor little = cursor_over("\1\2\3\4\5\6\7\10\11\12\13\14\15\16\17", 15), big = little;

	little.foreign = __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__;
	big.foreign = !little.foreign;
	REQUIRE(cursor_u8(&little) == 1 && cursor_u8(&big) == 1);
	REQUIRE(cursor_u16(&little) == 0x0302 && cursor_u16(&big) == 0x0203);
	REQUIRE(cursor_u32(&little) == 0x07060504 && cursor_u32(&big) == 0x04050607);
	REQUIRE(cursor_u64(&little) == 0x0f0e0d0c0b0a0908 && cursor_u64(&big) == 0x08090a0b0c0d0e0f);
	ck_assert(!little.left && !little.overrun);
}
END_TEST

START_TEST(cursor_failure_sticks)
{
	struct cursor cursor = cursor_over("abc", 3);

	ck_assert_uint_eq(cursor_u32(&cursor), 0);
	ck_assert_uint_eq(cursor_u8(&cursor), 0);
	ck_assert(cursor.overrun);
	cursor = cursor_over("abc", 3);
	ck_assert_ptr_null(cursor_take_array(&cursor, BIT(61), 8));
}
END_TEST

START_TEST(cursor_strings_must_end)
{
	struct cursor cursor = cursor_over("a\0\0\0b\0cd", 8);

	ck_assert_str_eq(cursor_string_field(&cursor, 4), "a");
	ck_assert_str_eq(cursor_string(&cursor), "b");
	ck_assert(!cursor.overrun);
	ck_assert_str_eq(cursor_string(&cursor), "");
	ck_assert(cursor.overrun);
}
END_TEST

static const char *const printables[][2] = {
	{"plain ~", "plain ~"},
	{"\xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80", "\xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80"},
	{"\033[m\n\x7f", "\\x1b[m\\x0a\\x7f"},
	{"\xc2\x9b", "\\xc2\\x9b"},		      /* a C1 control */
	{"\xc0\xaf", "\\xc0\\xaf"},		      /* overlong */
	{"\xed\xa0\x80", "\\xed\\xa0\\x80"},	      /* a surrogate */
	{"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past Unicode */
	{"\xe2\x82", "\\xe2\\x82"},		      /* cut short */
};

START_TEST(only_printable_text_is_kept)
{
	AUTO_ARENA arena = {0};

	ck_assert_str_eq(arena_printable(&arena, printables[_i][0]), printables[_i][1]);
}
END_TEST

START_TEST(escaping_twice_changes_nothing)
{
	AUTO_ARENA arena = {0};
	u64 seed = (u64)_i;

	for (int turn = 0; turn < 2000; turn++) {
		u64 bytes[] = {random_next(&seed), 0};
		const char *once = arena_printable(&arena, (const char *)bytes);

		REQUIRE(arena_printable(&arena, once) == once);
		for (; *once; once++)
			REQUIRE((u8)*once >= ' ');
	}
}
END_TEST

START_TEST(numbers_and_sizes)
{
	static const char *const bad[] = {"", "-1", "+1", " 1", "1 ", "1x", "0x", "K", "1KK", "18446744073709551616"};
	u64 value = 0;

	REQUIRE(parse_u64("18446744073709551615", 10, &value) && value == UINT64_MAX);
	REQUIRE(parse_u64("0x1f", 0, &value) && value == 31);
	REQUIRE(parse_u64("010", 0, &value) && value == 10);
	REQUIRE(parse_size("3k", &value) && value == 3072);
	REQUIRE(parse_size("5G", &value) && value == 5 * BIT(30));
	REQUIRE(parse_size("7B", &value) && value == 7);
	REQUIRE(!parse_size("17179869184G", &value));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(!parse_u64(bad[i], 0, &value) && !parse_size(bad[i], &value), "took '%s'", bad[i]);
}
END_TEST

START_TEST(cpu_lists)
{
	static const char *const bad[] = {"", "1,", ",1", "1-", "-1", "3-1", "1 2", "a", "0-4294967296"};
	static const int expected[] = {8, 0, 1, 2, 3};
	AUTO_VEC int_vec cpus = {0};

	REQUIRE(parse_cpu_list("8,0-2,1-3", &cpus) && cpus.count == ARRAY_SIZE(expected));
	ck_assert_mem_eq(cpus.at, expected, sizeof(expected));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(!parse_cpu_list(bad[i], &cpus), "took '%s'", bad[i]);
}
END_TEST

static const char *const lists[][2] = {
	{"", ""},
	{"a, b,,c,", "a|b|c|"},
	{"map<int, char>::at(int, int),main", "map<int, char>::at(int, int)|main|"},
	{"{a,b}:u,c", "{a,b}:u|c|"},
	{"operator<,operator->x", "operator<|operator->x|"},
	{"operator<<,work(int)", "operator<<|work(int)|"},
};

START_TEST(lists_split_outside_brackets)
{
	AUTO_ARENA arena = {0};
	AUTO_BUFFER joined = {0};
	AUTO_VEC string_vec items = {0};

	split_list(&arena, lists[_i][0], &items);
	vec_each (item, &items)
		buffer_add_format(&joined, "%s|", *item);
	ck_assert_str_eq(buffer_string(&joined), lists[_i][1]);
}
END_TEST

START_TEST(edit_distances)
{
	ck_assert_uint_eq(edit_distance("", "abc"), 3);
	ck_assert_uint_eq(edit_distance("report", "report"), 0);
	ck_assert_uint_eq(edit_distance("reprot", "report"), 1);
	ck_assert_uint_eq(edit_distance("kitten", "sitting"), 3);
}
END_TEST

START_TEST(numbers_are_written_as_printf_does)
{
	u64 seed = (u64)_i;

	for (int turn = 0; turn < 5000; turn++) {
		u64 value = random_next(&seed) >> random_below(&seed, 64);
		int width = (int)random_below(&seed, 24);
		AUTO_BUFFER text = {0};
		AUTO_FREE char *expected = string_format("%*" PRIu64 "%0*" PRIx64, width, value, width, value);

		buffer_add_decimal(&text, value, width, ' ');
		buffer_add_hex(&text, value, width, '0');
		REQUIRE(string_equal(buffer_string(&text), expected));
	}
}
END_TEST

void add_text_tests(TCase *tests)
{
	tcase_add_test(tests, cursor_reads_both_byte_orders);
	tcase_add_test(tests, cursor_failure_sticks);
	tcase_add_test(tests, cursor_strings_must_end);
	add_table_test(tests, only_printable_text_is_kept, printables);
	add_property_test(tests, escaping_twice_changes_nothing);
	tcase_add_test(tests, numbers_and_sizes);
	tcase_add_test(tests, cpu_lists);
	add_table_test(tests, lists_split_outside_brackets, lists);
	tcase_add_test(tests, edit_distances);
	add_property_test(tests, numbers_are_written_as_printf_does);
}
