/* The kernel sends no record when a module is loaded or unloaded, so the recorder keeps looking. */
#pragma once

#include "event/proc-records.h"

/* Zero-initialise. */
struct kernel_watch {
	loaded_module_vec modules;
	struct buffer index; /* modules.dep */
	s64 uevents;	     /* the kernel's count of them, which a reload changes */
	u64 checked_at;
};

/* Records for the kernel and its modules, at the sink's time or, the first time, at none. */
void kernel_watch_check(struct kernel_watch *watch, const struct record_sink *sink);
void kernel_watch_release(struct kernel_watch *watch);
