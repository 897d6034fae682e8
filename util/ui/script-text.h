/* `perf script`: one sample after another, in upstream's layout, which other tools parse. */
#pragma once

#include "session/replay.h"
#include "ui/output.h"
#include "ui/script-fields.h"

struct script_options {
	struct field_choices fields;
	u64 max_stack; /* 0 for no limit */
	bool nanoseconds, hide_chains, hide_inlined, full_paths;
	bool since_first, since_previous; /* what times are counted from, if not the clock's start */
	bool show_tasks, show_mappings, show_switches, show_lost, show_rounds, show_namespaces, show_bpf, show_cgroups,
		show_text_pokes;
};

/* Reads the whole replay. */
int script_text_print(struct output *output, struct replay *replay, const struct script_options *options);
