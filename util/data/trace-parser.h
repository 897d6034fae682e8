/* Has libtraceevent parse a tracepoint's format, making up for what it lacks. */
#pragma once

#include "data/tracing-data.h"

#include <event-parse.h>

struct trace_parser {
	const struct tracing_data *data;
	const char *system;
	tep_func_resolver_t *name_function;
	void *context;
};

/* Adds the format, as it is to be parsed. */
void trace_format_mend(struct buffer *out, struct tracing_text format);
/*
 * Each format gets a handle of its own, so that a damaged one cannot affect the others: free it with tep_free(). One
 * whose print format alone is unusable has TEP_EVENT_FL_FAILED, and is printed field by field. Else NULL.
 */
struct tep_event *trace_format_parse(const struct trace_parser *parser, const char *text);
