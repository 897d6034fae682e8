/* Which fields `perf script` prints for each event: the defaults, and -F. */
#pragma once

#include "base/options.h"
#include "data/recording.h"

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_MISC = 1 << 4,
	FIELD_TIME = 1 << 5,
	FIELD_PERIOD = 1 << 6,
	FIELD_EVENT = 1 << 7,
	FIELD_ADDR = 1 << 8,
	FIELD_WEIGHT = 1 << 9,
	FIELD_IP = 1 << 10,
	FIELD_SYM = 1 << 11,
	FIELD_SYMOFF = 1 << 12,
	FIELD_DSO = 1 << 13,
	FIELD_BRSTACK = 1 << 14,
	FIELD_BRSTACKSYM = 1 << 15,
	FIELD_DATA_SRC = 1 << 16,
	FIELD_INS_LAT = 1 << 17,
	FIELD_SRCLINE = 1 << 18,
	FIELD_TRACE = 1 << 19,
	FIELD_DSOFF = 1 << 20,
	FIELD_TOD = 1 << 21,
};

enum event_class { CLASS_HARDWARE, CLASS_SOFTWARE, CLASS_TRACEPOINT, CLASS_RAW, CLASS_BREAKPOINT, EVENT_CLASSES };

/* Zero-initialise. */
struct field_choices {
	struct field_choice {
		unsigned added, removed;
		bool replaces_defaults;
	} by_class[EVENT_CLASSES];
};

/* Takes a struct field_choices: "comm,ip", "+addr,-time" or "sw:comm,ip". */
option_setter field_choices_set;

/* Fails when a field was asked for that no event has. */
int field_choices_check(const struct field_choices *choices, const struct recording *recording);
unsigned field_choices_for(const struct field_choices *choices, const struct event *event, bool with_chains);
