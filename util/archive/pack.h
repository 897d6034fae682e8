/* `perf archive`: every file that a recording's samples and call chains need, in the layout of the cache. */
#pragma once

#include "session/replay.h"

struct pack_options {
	struct replay_options replay;
	const char *output; /* NULL for the input's name with ".tar.bz2" */
	bool with_recording;
};

int archive_pack(const struct pack_options *options);
