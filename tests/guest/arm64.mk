# make test-arm64 cross-builds perf and runs the tests in tests/guest/test_arm64.py on Debian's arm64 kernel, under QEMU

.PHONY: test-arm64
test-arm64:
	@scripts/packages install build test arm64
	@root=$$(scripts/fetch-guest-kernel --arm64) && \
	$(MAKE) --no-print-directory $(JOBS) $(PERF) && \
	$(MAKE) --no-print-directory $(JOBS) BUILD=$(BUILD)/arm64 PERF=$(BUILD)/arm64/perf CC="$$root/cross/gcc" \
		CFLAGS='-O2 -g -Werror' && \
	PERF='$(abspath $(PERF))' ARM64_PERF='$(abspath $(BUILD))/arm64/perf' ARM64_ROOT=$$root \
		$(PYTEST) tests/guest/test_arm64.py $(TESTS)
