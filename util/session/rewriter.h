/* One recording into another, in bounded memory: what inject and export do. */
#pragma once

#include "data/reader.h"
#include "session/transcriber.h"

enum build_id_choice { BUILD_IDS_AS_THEY_ARE, BUILD_IDS_OF_HITS, BUILD_IDS_OF_ALL };

struct rewrite_options {
	struct input_options input;
	struct symbol_options symbols;
	const char *output;
	enum build_id_choice build_ids;
	enum embedding embedding;
	bool unwinds;
	bool names_numbers; /* of users and system calls */
	u64 compression_level;
	/* If set, called when all the records have been taken, to add to those that close the recording. */
	void (*on_end)(void *context, struct transcriber *transcriber);
	void *context;
};

/* The output appears whole or not at all. What could be read of a damaged input is written, and -1 returned. */
int rewrite_recording(const struct rewrite_options *options);
