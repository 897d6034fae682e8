/*
 * One libFuzzer program for all targets; $FUZZ_TARGET picks one. It runs in a folder that run.py has filled, and the
 * code under test can open nothing outside that.
 */
#pragma once

#include "base/buffer.h"

struct target {
	const char *name;
	void (*take)(const struct target *target, const u8 *bytes, size_t size);
	const char *file; /* where the input goes */
	/* Ends with NULL. The input's first byte picks the one that is run. */
	const char *const *commands;
};

/* Ends with an entry that has no name. */
extern const struct target targets[];

void put_file(const char *path, const void *bytes, size_t size);
/* Runs the words, as they would follow "perf". Aborts if they print a control character or leave a file open. */
void run_command(const char *words);
