/* The hash table, the interner, sorting and the ordering of records, each against a naive model. */
#include "unit.h"

#include "base/intern.h"
#include "base/sort.h"
#include "data/order.h"

START_TEST(table_agrees_with_an_array)
{
	enum { MOST_KEYS = 4096 };
	u64 seed = (u64)_i, model[MOST_KEYS] = {0};
	u32 keys = MOST_KEYS >> _i;
	size_t count = 0;
	AUTO_TABLE TABLE(struct {
		u64 key;
		u64 value;
	}) table = {0};

	for (u64 step = 1; step < 50000; step++) {
		u64 key = random_below(&seed, keys);
		__auto_type item = table_find(&table, key);

		REQUIRE(item ? item->key == key && model[key] && item->value == model[key] : !model[key]);
		if (item && random_below(&seed, 2)) {
			table_remove(&table, item);
			model[key] = 0;
			count--;
		} else {
			count += !item;
			item = table_get(&table, key);
			REQUIRE(item->value == model[key]);
			item->value = model[key] = step;
		}
		REQUIRE(table.count == count);
	}
}
END_TEST

START_TEST(table_ids_follow_insertion_and_the_last_fills_a_gap)
{
	AUTO_TABLE TABLE(struct { u32 key; }) table = {0};

	ck_assert_ptr_null(table_find(&table, 0));
	for (u32 key = 30; key; key -= 10)
		table_get(&table, key);
	ck_assert_uint_eq(table_id(&table, table_find(&table, 20)), 1);
	table_remove(&table, table_find(&table, 30));
	ck_assert_uint_eq(table_id(&table, table_find(&table, 10)), 0);
	ck_assert_ptr_null(table_find(&table, 30));
}
END_TEST

START_TEST(interner_agrees_with_a_linear_search)
{
	enum { TURNS = 2000, LONGEST = 40 };
	struct run {
		size_t size;
		u8 bytes[LONGEST];
	} seen[TURNS];
	u64 seed = (u64)_i;
	u32 count = 0;
	AUTO_INTERNER interner = {0};

	for (int turn = 0; turn < TURNS; turn++) {
		struct run run = {random_below(&seed, LONGEST)};
		u32 id = 0;

		/* Mostly zeros, so that runs differ in their length or in a single byte. */
		if (run.size)
			run.bytes[random_below(&seed, (u32)run.size)] = (u8)random_below(&seed, 2);
		while (id < count && (seen[id].size != run.size || memcmp(seen[id].bytes, run.bytes, LONGEST) != 0))
			id++;
		if (id == count)
			seen[count++] = run;
		REQUIRE(intern(&interner, run.bytes, run.size) == id);
	}
	for (u32 id = 0; id < count; id++) {
		const struct interned *item = &interner.items.at[id];

		REQUIRE(item->size == seen[id].size && (uintptr_t)item->bytes % 8 == 0);
		REQUIRE(memcmp(item->bytes, seen[id].bytes, item->size + 1) == 0);
	}
}
END_TEST

START_TEST(equal_strings_intern_to_one_pointer)
{
	AUTO_INTERNER interner = {0};
	char name[] = "main";
	const char *first = intern_string(&interner, name);

	name[0] = 'g';
	ck_assert_ptr_ne(intern_string(&interner, name), first);
	ck_assert_ptr_eq(intern_string(&interner, "main"), first);
}
END_TEST

struct keyed {
	u64 key, position;
};

static int compare_keyed(const void *left, const void *right)
{
	const struct keyed *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->position, b->position);
}

static const u64 key_masks[] = {0, 7, 0xffff, 0xff000000000000ff, 0x0000fff000000000, UINT64_MAX};

START_TEST(sort_is_stable_and_search_counts)
{
	u64 seed = (u64)_i;

	for (size_t count = 0; count < 30000; count += 1 + count / 2) {
		AUTO_VEC VEC(struct keyed) items = {0};
		AUTO_VEC VEC(struct keyed) model = {0};
		/* A recording is a few runs that are each in order. */
		u64 run_length = random_below(&seed, 2) ? 1 : 1 + count / (1 + random_below(&seed, 9)), key = 0;

		for (size_t i = 0; i < count; i++) {
			key = i % run_length ? key + random_below(&seed, 3) : random_next(&seed) & key_masks[_i];
			vec_push(&items, {key, i});
		}
		vec_append(&model, items.at, count);
		vec_sort(&model, compare_keyed);
		vec_sort_by_key(&items);
		for (size_t i = 0; i < count; i++) {
			key = model.at[i].key;
			REQUIRE(items.at[i].key == key && items.at[i].position == model.at[i].position);
			if (i + 1 == count || model.at[i + 1].key != key)
				REQUIRE(vec_count_up_to(&items, key) == i + 1);
			if (key && (!i || model.at[i - 1].key != key))
				REQUIRE(vec_count_up_to(&items, key - 1) == i);
		}
	}
}
END_TEST

/* Each record's bytes hold its time, which shows whether its block was freed too early. */
static void push_round(struct order *order, u64 *seed, u64 earliest, u64 *pushed)
{
	enum { RECORDS = 50 };
	struct block *block = block_new(RECORDS * sizeof(u64));

	for (size_t i = 0; i < RECORDS; i++) {
		u64 time = earliest + random_below(seed, 40);
		const void *bytes = memcpy(block->bytes + i * sizeof(time), &time, sizeof(time));

		order_push(order, &(struct record){.time = time, .header = bytes, .file_offset = ++*pushed}, block);
	}
	order_close_block(order, block);
}

START_TEST(order_releases_by_time_and_then_by_arrival)
{
	enum { ROUNDS = 40 };
	AUTO(order_release) struct order order = {0};
	struct keyed last = {0};
	u64 seed = (u64)_i, pushed = 0, popped = 0;

	for (u64 round = 1; round <= ROUNDS; round++) {
		u64 limit = round == ROUNDS ? UINT64_MAX : round * 10 + random_below(&seed, 10);

		push_round(&order, &seed, round * 10, &pushed);
		order_advance(&order, limit);
		for (const struct record *record; (record = order_pop(&order)); popped++) {
			struct keyed next = {record->time, record->file_offset};

			REQUIRE(next.key <= limit && compare_keyed(&last, &next) < 0);
			REQUIRE(*(const loose_u64 *)record->header == next.key);
			last = next;
		}
		vec_each (record, &order.waiting)
			REQUIRE(record->time > limit);
	}
	ck_assert_uint_eq(popped, pushed);
	ck_assert_uint_eq(order.held_bytes, 0);
}
END_TEST

START_TEST(a_record_without_a_time_is_ready_at_once)
{
	AUTO(order_release) struct order order = {0};
	struct block *block = block_new(0);

	order_push(&order, &(struct record){.time = 5}, block);
	order_push(&order, &(struct record){.file_offset = 7}, block);
	order_close_block(&order, block);

	const struct record *record = order_pop(&order);

	REQUIRE(record && record->file_offset == 7);
	ck_assert_ptr_null(order_pop(&order));
}
END_TEST

void add_container_tests(TCase *tests)
{
	add_property_test(tests, table_agrees_with_an_array);
	tcase_add_test(tests, table_ids_follow_insertion_and_the_last_fills_a_gap);
	add_property_test(tests, interner_agrees_with_a_linear_search);
	tcase_add_test(tests, equal_strings_intern_to_one_pointer);
	add_table_test(tests, sort_is_stable_and_search_counts, key_masks);
	add_property_test(tests, order_releases_by_time_and_then_by_arrival);
	tcase_add_test(tests, a_record_without_a_time_is_ready_at_once);
}
