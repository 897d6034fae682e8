/* Chooses a list of functions, in kallsyms' form, that is known to fit the recorded kernel or module. */
#pragma once

#include "symbol/dso.h"

/* NULL if there is none. `slide` is then left alone; else it gets the dso's offsets minus the list's addresses. */
const struct symtab *kernel_listed_functions(struct dso *dso, u64 *slide);
/* Sets dso->problem. */
void kernel_explain_missing_names(struct dso *dso);

/* Reads the list that the kernel will need. Unlike the above, it may run while another thread uses the dso. */
void kernel_symbols_preload(struct dsos *dsos);

/* Whether this very kernel or module is running now, at the address where it was recorded. */
bool kernel_is_as_recorded(struct dso *dso);
/* The recorded build-id; for a recording that has none, the running one's if that is the same. */
struct build_id kernel_known_build_id(struct dso *dso);

/* Whether a kernel function starts an interrupt or exception, or jumps by returning, so that its "caller" made no call.
 */
bool is_interrupt_entry(const char *name);
