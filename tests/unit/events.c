/* The syntax of -e and -G. Lists are told that they know their PMUs, so the machine's own do not matter. */
#include "unit.h"

#include "base/buffer.h"
#include "event/event-list.h"

#include <stdio.h>

#define AUTO_EVENT_LIST AUTO(event_list_release) struct event_list

static const struct event_spec *parse(struct event_list *list, const char *text, size_t count)
{
	list->pmus.loaded = true;
	REQUIRE(event_list_parse(list, text) == 0 && list->specs.count == count);
	return list->specs.at;
}

static const struct {
	const char *name;
	u32 type;
	u64 config;
} events[] = {
	{"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
	{"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
	{"cpu-clock:u", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
	{"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
	{"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000},
	{"LLC-stores", PERF_TYPE_HW_CACHE, 0x102},
	{"dTLB-prefetch-misses", PERF_TYPE_HW_CACHE, 0x10203},
	{"r1a8", PERF_TYPE_RAW, 0x1a8},
};

START_TEST(names_give_a_type_and_a_config)
{
	AUTO_EVENT_LIST list = {0};
	const struct event_spec *spec = parse(&list, events[_i].name, 1);

	ck_assert_str_eq(spec->name, events[_i].name);
	ck_assert_uint_eq(spec->attr.type, events[_i].type);
	ck_assert_uint_eq(spec->attr.config, events[_i].config);
}
END_TEST

START_TEST(modifiers)
{
	AUTO_EVENT_LIST list = {0};
	const struct event_spec *specs = parse(&list, "cycles,cycles:u,cycles:kpp,cycles:G,cycles:P", 5);

	ck_assert(!specs[0].attr.exclude_user && !specs[0].attr.exclude_kernel && !specs[0].chose_levels);
	ck_assert(!specs[1].attr.exclude_user && specs[1].attr.exclude_kernel && specs[1].attr.exclude_hv);
	ck_assert(specs[2].attr.exclude_user && !specs[2].attr.exclude_kernel && specs[2].attr.precise_ip == 2);
	ck_assert(specs[3].attr.exclude_host && !specs[3].attr.exclude_guest);
	ck_assert(specs[4].most_precise);
}
END_TEST

START_TEST(a_group_shares_its_modifiers_but_only_its_leader_is_pinned)
{
	AUTO_EVENT_LIST list = {0};
	const struct event_spec *specs = parse(&list, "pair{cycles:p,branches}:uD,cs", 3);

	ck_assert_str_eq(specs[0].group_name, "pair");
	ck_assert(specs[0].group_size == 2 && specs[1].group_size == 0 && specs[2].group_size == 1);
	ck_assert(specs[0].attr.exclude_kernel && specs[1].attr.exclude_kernel && !specs[2].attr.exclude_kernel);
	ck_assert(specs[0].attr.precise_ip == 1 && specs[1].attr.precise_ip == 0);
	ck_assert(specs[0].attr.pinned && !specs[1].attr.pinned);
}
END_TEST

START_TEST(a_hybrid_cpu_gets_a_hardware_event_for_each_kind_of_core)
{
	AUTO_EVENT_LIST list = {0};

	vec_push(&list.pmus.all, {"cpu_core", .type = 4, .core = true});
	vec_push(&list.pmus.all, {"cpu_atom", .type = 10, .core = true});
	list.pmus.core_kinds = 2;

	const struct event_spec *specs = parse(&list, "instructions:u,r3c,cs", 5);

	ck_assert_str_eq(specs[0].name, "cpu_core/instructions/u");
	ck_assert_str_eq(specs[1].name, "cpu_atom/instructions/u");
	ck_assert_uint_eq(specs[1].attr.config, 10 * BIT(32) | PERF_COUNT_HW_INSTRUCTIONS);
	ck_assert(specs[3].attr.type == 10 && specs[3].attr.config == 0x3c);
	ck_assert_ptr_null(specs[4].cpus);
}
END_TEST

static const char *const mistakes[] = {
	"",
	",",
	"cylces",
	"cycles:z",
	"cycles:pppp",
	"r",
	"rxyz",
	"r10000000000000000",
	"{}",
	"{cycles",
	"cycles}",
	"{cycles}u",
	"{cs,{cycles}}",
	"L1-dcache-nonsense",
};

START_TEST(mistakes_are_refused)
{
	AUTO_EVENT_LIST list = {.pmus.loaded = true};

	ck_assert_int_eq(event_list_parse(&list, mistakes[_i]), -1);
}
END_TEST

START_TEST(cgroups_go_to_the_events_before_them)
{
	AUTO_EVENT_LIST list = {0};

	parse(&list, "cs,faults", 2);
	ck_assert_int_eq(event_list_set_cgroups(&list, "all"), 0);

	const struct event_spec *specs = parse(&list, "cycles,branches", 4);

	ck_assert_int_eq(event_list_set_cgroups(&list, ",last"), 0);
	ck_assert_str_eq(specs[1].cgroup, "all");
	ck_assert_ptr_null(specs[2].cgroup);
	ck_assert_str_eq(specs[3].cgroup, "last");
	ck_assert_int_eq(event_list_set_cgroups(&list, "spare"), -1);
}
END_TEST

START_TEST(any_text_is_refused_or_gives_whole_groups)
{
	static const char *const pieces[] = {"cs", "cycles", "mem:8", "period=1", "name=", "u", "/",
					     "/",  ",",	     ":",     "{",	  "}",	   "'", "4"};
	u64 state = (u64)_i;

	REQUIRE(freopen("/dev/null", "w", stderr) && setenv("TRACEFS_PATH", "/dev/null", true) == 0);
	for (int round = 0; round < 2000; round++) {
		AUTO_EVENT_LIST list = {.pmus.loaded = true};
		AUTO_BUFFER text = {0};
		size_t grouped = 0;

		for (u32 left = random_below(&state, 8); left; left--)
			buffer_add_string(&text, pieces[random_below(&state, ARRAY_SIZE(pieces))]);
		if (event_list_parse(&list, buffer_string(&text)))
			continue;
		vec_each (spec, &list.specs)
			grouped += spec->group_size;
		REQUIRE(grouped && grouped == list.specs.count);
	}
}
END_TEST

void add_event_tests(TCase *tests)
{
	add_table_test(tests, names_give_a_type_and_a_config, events);
	tcase_add_test(tests, modifiers);
	tcase_add_test(tests, a_group_shares_its_modifiers_but_only_its_leader_is_pinned);
	tcase_add_test(tests, a_hybrid_cpu_gets_a_hardware_event_for_each_kind_of_core);
	add_property_test(tests, any_text_is_refused_or_gives_whole_groups);
	add_table_test(tests, mistakes_are_refused, mistakes);
	tcase_add_test(tests, cgroups_go_to_the_events_before_them);
}
