# make            builds ./perf
# make demo       installs what is missing, records a small program and reports on it
# make test       installs what is missing and runs the tests (TESTS='-k name' picks some)
# make test-guest runs the tests of kernel modules and permissions on Debian's kernel, under QEMU
# make sanitize   runs the tests on a build with ASan and UBSan
# make lint       checks layout, warnings and scripts; `make format` fixes the layout
# make bench      compares speed with upstream perf (UPSTREAM='/path/perf /other/perf', CASES='name ...')
# make install    installs perf, its manual and its completion (PREFIX, DESTDIR); `make deb` makes a package
# Documentation/building.md has the rest.

BUILD ?= build
PERF ?= perf
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g
UPSTREAM ?= $(wildcard /usr/bin/perf)
PYTEST = $(PYTHON) -B -m pytest -p no:cacheprovider -q -ra
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wstrict-prototypes -Wmissing-prototypes \
	-Wwrite-strings -Wno-missing-field-initializers
# A cross gcc knows its sysroot; clang has only the one that it is given.
SYSROOT := $(patsubst --sysroot=%,%,$(firstword $(filter --sysroot=%,$(CC) $(CPPFLAGS) $(CFLAGS)) \
	$(shell $(CC) -print-sysroot 2>/dev/null)))
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DNCURSES_WIDECHAR -D_FILE_OFFSET_BITS=64 -Iutil -pthread \
	-isystem $(SYSROOT)/usr/include/traceevent -isystem $(SYSROOT)/usr/include/tracefs
# The libraries of binutils change their sonames with every release, so they are linked in. libsframe came with 2.40.
BINUTILS = -l:libopcodes.a -l:libbfd.a $(filter /%,$(shell $(CC) -print-file-name=libsframe.a)) -l:libiberty.a
LIBRARIES = -ldw -lelf $(BINUTILS) -lzstd -llzma -ldeflate -lz -lxxhash -lmd -ltracefs -ltraceevent -lncursesw -ltinfo -lm
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

CORE_SOURCES := $(wildcard util/*/*.c)
SOURCES := $(wildcard *.c) $(CORE_SOURCES)
UNIT_SOURCES := $(wildcard tests/unit/*.c)
ALL_CODE := $(SOURCES) $(UNIT_SOURCES) $(wildcard *.h util/*/*.h tests/unit/*.h tests/programs/*.[ch] \
	tests/programs/*.cc bench/programs/*.c bench/programs/*.cc demo/*.c)
GUEST_CODE := $(wildcard tests/guest/*.[ch] tests/guest/*/*.[ch])
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

.PHONY: all demo test test-guest sanitize lint tidy format bench clean
.DELETE_ON_ERROR:

all: $(PERF)

include tests/fuzz/rules.mk

$(BUILD)/packages-checked: scripts/packages
	@CC='$(CC) $(CPPFLAGS) $(CFLAGS)' scripts/packages check build
	@mkdir -p $(@D) && touch $@

$(BUILD)/%.o: %.c Makefile | $(BUILD)/packages-checked
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/perf.o $(BUILD)/builtin-help.o: $(wildcard Documentation/*.md)
$(BUILD)/util/export/page.o $(BUILD)/util/export/svg.o: $(wildcard util/export/web/*)

$(PERF): $(call objects,$(SOURCES))
	@echo "  LINK  $@"
	@$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/unit-tests: $(call objects,$(UNIT_SOURCES) $(CORE_SOURCES))
	@echo "  LINK  $@"
	@$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) $$(pkg-config --libs check)

demo:
	@scripts/packages install build
	@$(MAKE) --no-print-directory $(JOBS) $(PERF)
	$(CC) -O1 -g -o $(BUILD)/demo demo/demo.c
	./$(PERF) record -o $(BUILD)/demo.data $(BUILD)/demo
	./$(PERF) --no-pager report -i $(BUILD)/demo.data --stdio --percent-limit 1

test:
	@scripts/packages install build test
	@$(MAKE) --no-print-directory $(JOBS) $(PERF) $(BUILD)/unit-tests
	@PERF='$(abspath $(PERF))' UNIT_TESTS='$(abspath $(BUILD))/unit-tests' UPSTREAM='$(UPSTREAM)' \
		$(PYTEST) tests --ignore tests/guest $(TESTS)

test-guest:
	@scripts/packages install build test guest
	@$(MAKE) --no-print-directory $(JOBS) $(PERF)
	@kernel=$$(scripts/fetch-guest-kernel) && PERF='$(abspath $(PERF))' GUEST_KERNEL=$$kernel $(PYTEST) tests/guest $(TESTS)

sanitize:
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitize PERF=$(BUILD)/sanitize/perf CFLAGS='-O1 -g $(SANITIZERS)'

lint:
	@scripts/packages install build test lint
	@clang-format --dry-run -Werror $(ALL_CODE) $(GUEST_CODE)
	scripts/check-layers
	shellcheck .ci/run $(shell grep -l '^#!/bin/.*sh' scripts/* packaging/*) packaging/completion.bash tests/guest/init
	NODE_PATH=/usr/share/nodejs /usr/bin/eslint -f unix util/export/web
	/usr/bin/flake8 --max-line-length 120 tests bench
	/usr/bin/mypy --strict --cache-dir $(BUILD)/mypy bench
	@$(MAKE) --no-print-directory $(JOBS) BUILD=$(BUILD)/strict PERF=$(BUILD)/strict/perf CFLAGS='-O2 -Werror' all tidy

tidy: $(patsubst %,$(BUILD)/%.tidy,$(filter %.c %.cc,$(ALL_CODE)))

$(BUILD)/%.tidy: % .clang-tidy $(filter %.h,$(ALL_CODE))
	@mkdir -p $(@D)
	@echo "  TIDY  $<"
	@clang-tidy --quiet $< -- $(if $(filter %.c,$<),$(PROJECT_FLAGS)) >$@ 2>&1 || { cat $@; exit 1; }

format:
	@clang-format -i $(ALL_CODE) $(GUEST_CODE)

bench:
	@scripts/packages install build bench
	@$(MAKE) --no-print-directory $(JOBS) $(PERF)
	@$(PYTHON) -B bench/run.py --perf $(PERF) --work $(BUILD)/bench $(addprefix --upstream ,$(UPSTREAM)) $(CASES)

include packaging/rules.mk

clean:
	rm -rf $(BUILD) $(PERF)

include tests/guest/arm64.mk
-include $(wildcard $(BUILD)/*.d $(BUILD)/*/*/*.d)
