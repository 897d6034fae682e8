/* libtraceevent believes what a format says. These check what it would otherwise crash on. */
#pragma once

#include "base/common.h"

#include <event-parse.h>

/* Every field lies where a record could have it. */
bool trace_fields_are_sound(const struct tep_event *event);
/* A field of size 0 runs to the end of the sample, and the library does not check that it starts before that. */
u32 trace_least_sample_size(const struct tep_event *event);
/* Bounds its arrays. False if its print format may still divide by zero, or read far outside a record. */
bool trace_printing_make_safe(struct tep_event *event);

typedef void trace_trial(void *context, size_t index);

/* Its parser crashes on some broken text. Runs the trials in a child, and returns the first that dies, or `count`. */
size_t trace_first_crash(trace_trial *trial, void *context, size_t first, size_t count);
