# make fuzz         runs each fuzz target for SECONDS (300); TARGETS='elf names' picks some
# make fuzz-quick   runs the seeds, the saved inputs and fixed mutations of them, the same each time
# make test-threads runs tests of the threaded paths on a build with ThreadSanitizer

SECONDS ?= 300
FUZZ_SOURCES := $(filter-out %/subject.c,$(wildcard tests/fuzz/*.c))
FUZZ_BUILTINS := $(patsubst %,builtin-%.c,annotate buildid-list diff evlist export inject probe report script)
# With no chunks to share, each allocation from an arena is one that ASan guards.
FUZZ_FLAGS := -O1 -gline-tables-only -fsanitize=fuzzer-no-link $(SANITIZERS) -DLARGEST_ARENA_CHUNK=0
FUZZ_WRAPPED := open64 stat64 elf_file_from_fd memory_prefer_huge_pages
FUZZ_CC ?= clang
FUZZER := $(BUILD)/fuzz/fuzzer
ALL_CODE += $(wildcard tests/fuzz/*.[ch])

.PHONY: fuzz fuzz-quick fuzz-build test-threads

$(BUILD)/fuzzer: $(call objects,$(FUZZ_SOURCES) $(FUZZ_BUILTINS) $(CORE_SOURCES))
	@echo "  LINK  $@"
	@$(CC) -pthread $(CFLAGS) -fsanitize=fuzzer $(FUZZ_WRAPPED:%=-Wl,--wrap=%) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

fuzz-build:
	@scripts/packages install build test fuzz
	@$(MAKE) --no-print-directory $(JOBS) BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_FLAGS)' $(FUZZER)

fuzz: fuzz-build
	@$(PYTHON) -B tests/fuzz/run.py $(FUZZER) --seconds $(SECONDS) $(TARGETS)

fuzz-quick: fuzz-build
	@$(PYTHON) -B tests/fuzz/run.py $(FUZZER) $(TARGETS)

THREAD_TESTS := test_stacks.py::test_a_program_that_is_overwritten_after_its_run_still_unwinds \
	test_stacks.py::test_generated_code_is_crossed_by_its_frame_pointer \
	test_off_cpu.py::test_threads_and_children_have_their_own_waits \
	test_lines.py::test_self_time_goes_to_the_innermost_function \
	test_lines.py::test_a_damaged_compressed_section_is_reported \
	test_lines.py::test_units_that_are_decoded_on_several_threads \
	test_export.py::test_same_answers_without_binary_source_and_cache \
	test_top.py::test_event_frequency_and_call_graph test_top.py::test_live_annotation
RACES = $(abspath $(BUILD))/threads/races

# Races are told by their reports, as not every test sees the status of every process. ThreadSanitizer cannot start
# where the kernel spreads mappings widely, which setarch turns off unless a container forbids it.
test-threads:
	@scripts/packages install build test
	@$(MAKE) --no-print-directory $(JOBS) BUILD=$(BUILD)/threads PERF=$(BUILD)/threads/perf \
		CFLAGS='-O2 -g1 -fsanitize=thread'
	@rm -rf $(RACES) && mkdir $(RACES)
	@PERF='$(abspath $(BUILD))/threads/perf' TSAN_OPTIONS='log_path=$(RACES)/report' \
		$$(setarch -R echo setarch -R 2>/dev/null) $(PYTEST) $(THREAD_TESTS:%=tests/%); \
		status=$$?; ! grep -rh '' $(RACES) && exit $$status
