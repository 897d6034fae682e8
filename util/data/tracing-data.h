/* The feature that holds the formats of a recording's tracepoints, as tracefs gave them. */
#pragma once

#include "data/recording.h"

/* Texts are not terminated. */
struct tracing_text {
	const char *at;
	size_t size;
};

struct tracepoint_description {
	const char *system;
	struct tracing_text format;
};

struct tracing_data {
	bool big_endian;
	u8 long_size;
	u32 page_size;
	struct tracing_text header_page, header_event, printk_formats;
	VEC(struct tracepoint_description) tracepoints;
};

void tracing_data_store(struct recording *recording, const struct tracing_data *data);
/* The texts are the recording's. False if it is absent or damaged; release `tracepoints` either way. */
bool tracing_data_load(const struct recording *recording, struct tracing_data *data);
