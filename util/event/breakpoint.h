/* Hardware breakpoints as events. */
#pragma once

#include "data/format.h"

#define BREAKPOINT_PREFIX "mem:"

/* Reads the "mem:ADDRESS[/LENGTH][:rwx]" that `text` starts with. Returns its length, or -1 after an error. */
ptrdiff_t breakpoint_parse(const char *text, struct perf_event_attr *attr);
