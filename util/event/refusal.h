/* Turns the kernel's refusals into the setting that is in the way and the command that changes it. */
#pragma once

#include "event/event-list.h"

struct refused_event {
	const char *name;
	const struct perf_event_attr *attr;
	pid_t tid; /* -1 for a whole CPU */
	int cause; /* errno */
	size_t descriptors_needed;
	int highest_paranoia;
	bool counting; /* rather than sampling */
};

/* These print an error and return -1. */
int explain_refused_event(const struct refused_event *refused);
int explain_crowded_group(const char *name);
int explain_refused_rings(size_t bytes_per_cpu, size_t cpus, bool chosen_by_user);
