/* The fields of tracepoints' samples, through libtraceevent. Each format is parsed when it is first needed. */
#pragma once

#include "data/sample.h"
#include "data/trace-pieces.h"

enum field_meaning { MEANS_FUNCTION, MEANS_USER, MEANS_SYSTEM_CALL };

/* A field whose number stands for something that has a name. */
struct telling_field {
	struct tep_format_field *field;
	enum field_meaning meaning;
};

struct trace_format {
	bool looked_for;
	struct tep_event *parsed; /* NULL when the recording has no usable format */
	VEC(struct telling_field) telling;
	u32 least_size; /* of a sample */
	bool is_cut;
	struct trace_pieces pieces;
};

/* Zero-initialise, and set the first four. */
struct trace_formats {
	const struct recording *recording;
	tep_func_resolver_t *name_function;
	void *context;
	const u32 *generation; /* changes whenever the names of functions may have */
	bool loaded;
	struct tracing_data data;
	VEC(struct trace_format) by_event;
	struct trace_seq scratch;
	struct buffer text;
	char *padded;
};

void trace_formats_release(struct trace_formats *formats);

/* NULL unless the event is a tracepoint that can be printed. Valid until the next call. */
struct trace_format *trace_format_of(struct trace_formats *formats, const struct event *event);
/* False if the sample is too short to have it. */
bool telling_field_value(const struct telling_field *telling, const struct sample *sample, u64 *value);
/* Adds the sample's fields as its format says, printable. */
void trace_formats_print(struct trace_formats *formats, struct buffer *out, const struct sample *sample);
/* Adds one field as its type says, printable; nothing if the sample is too short to have it. */
void trace_field_print(struct trace_formats *formats, struct buffer *out, struct tep_format_field *field,
		       const struct sample *sample);
