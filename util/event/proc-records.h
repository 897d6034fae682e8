/* Records, made from /proc, for what existed before the events were opened. They have no time. */
#pragma once

#include "data/record.h"
#include "event/target.h"
#include "symbol/running-kernel.h"

/* Where records go. They belong to the recording's first event. */
struct record_sink {
	struct buffer *out;
	const struct recording *recording;
	u64 time;
	bool no_kernel_build_id; /* modules get theirs regardless: nothing else tells one load from the next */
};

void record_sink_add(const struct record_sink *sink, const void *fixed, size_t size, const char *string);

/* The names and maps of the target's tasks, or of every task. */
void proc_records_for_target(const struct record_sink *sink, const struct target *target, bool data_maps);
/* The name of a workload that is about to execute. */
void proc_records_for_workload(const struct record_sink *sink, pid_t pid);

void proc_records_for_kernel(const struct record_sink *sink, const loaded_module_vec *modules);
/* `index` is the text of modules.dep, or "". */
void proc_records_for_module(const struct record_sink *sink, const struct loaded_module *module, const char *index);
void proc_records_for_gone_module(const struct record_sink *sink, const struct loaded_module *module);
/* Where its sections are; nothing if we may not know, or if the module has been replaced. */
void proc_records_for_sections(const struct record_sink *sink, const char *path, u64 start, const struct build_id *id);
/* Where modules.dep and the files that it lists are. The caller frees it. */
char *modules_folder(void);
