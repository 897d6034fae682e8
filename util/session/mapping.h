/* What a mapping record says. */
#pragma once

#include "symbol/dso.h"

/* MMAP and MMAP2 in one form. */
struct mapping {
	s32 pid, tid;
	u64 start, size, offset;
	const char *path;
	struct identity identity;
	bool executable;
};

struct mapping mapping_from_record(const struct record_header *header);
/* What a user-space mapping's name says that it is. */
enum dso_kind mapping_kind(const char *path);
/* The path without the kernel's " (deleted)". The caller frees it. */
char *mapping_undeleted_path(const struct mapping *mapping);
/* Anonymous memory that has code. */
bool mapping_is_generated_code(const struct mapping *mapping);
/* A runtime maps its jit-PID.dump just to say where that is. */
bool mapping_is_jitdump(const struct mapping *mapping);
