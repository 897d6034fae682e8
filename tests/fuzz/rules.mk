# make fuzz         runs each fuzz target for SECONDS (300); TARGETS='elf names' picks some
# make fuzz-quick   runs the seeds, the saved inputs and fixed mutations of them, the same each time

SECONDS ?= 300
FUZZ_SOURCES := $(filter-out %/subject.c,$(wildcard tests/fuzz/*.c))
FUZZ_BUILTINS := $(patsubst %,builtin-%.c,annotate buildid-list diff evlist export inject probe report script)
# With no chunks to share, each allocation from an arena is one that ASan guards.
FUZZ_FLAGS := -O1 -gline-tables-only -fsanitize=fuzzer-no-link $(SANITIZERS) -DLARGEST_ARENA_CHUNK=0
FUZZ_WRAPPED := open64 stat64 elf_file_from_fd memory_prefer_huge_pages
FUZZ_CC ?= clang
FUZZER := $(BUILD)/fuzz/fuzzer
ALL_CODE += $(wildcard tests/fuzz/*.[ch])

.PHONY: fuzz fuzz-quick fuzz-build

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
