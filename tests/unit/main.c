/* unit-tests [SUITE | --list] */
#include "unit.h"

#include "base/text.h"

#include <stdio.h>

enum { TIMEOUT_SECONDS = 60 };

static const struct {
	const char *name;
	void (*add_tests)(TCase *tests);
} suites[] = {
	{"containers", add_container_tests}, {"text", add_text_tests},	  {"symbols", add_symbol_tests},
	{"events", add_event_tests},	     {"traces", add_trace_tests},
};

void require_failed(const char *condition, const char *file, int line)
{
	ck_abort_msg("%s:%d: %s does not hold", file, line, condition);
	abort();
}

int main(int argc, char **argv)
{
	if (argc > 1 && string_equal(argv[1], "--list")) {
		for (size_t i = 0; i < ARRAY_SIZE(suites); i++)
			puts(suites[i].name);
		return EXIT_SUCCESS;
	}

	SRunner *runner = srunner_create(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(suites); i++) {
		Suite *suite = suite_create(suites[i].name);
		TCase *tests = tcase_create(suites[i].name);

		tcase_set_timeout(tests, TIMEOUT_SECONDS);
		suites[i].add_tests(tests);
		suite_add_tcase(suite, tests);
		srunner_add_suite(runner, suite);
	}
	srunner_run(runner, argv[1], NULL, CK_ENV);

	bool passed = srunner_ntests_run(runner) && !srunner_ntests_failed(runner);

	srunner_free(runner);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
