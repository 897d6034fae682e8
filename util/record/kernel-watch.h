/* The kernel sends no record when a module is loaded, so the recorder looks whenever a sample could be in one. */
#pragma once

#include "event/proc-records.h"

/* Zero-initialise. */
struct kernel_watch {
	loaded_module_vec modules;
	struct buffer index; /* modules.dep */
};

/* Records for the kernel and its modules. */
void kernel_watch_start(struct kernel_watch *watch, const struct record_sink *sink);
/* Records for the modules that are new since the last call. */
void kernel_watch_update(struct kernel_watch *watch, const struct record_sink *sink);
void kernel_watch_release(struct kernel_watch *watch);
