/* Chooses a symbol list that is known to fit the recorded kernel or module, and relocates it. */
#pragma once

#include "symbol/dso.h"

/* Sets dso->functions and dso->slide, or dso->problem. */
void kernel_symbols_load(struct dso *dso);

/* Reads the list that the kernel will need. Unlike the above, it may run while another thread uses the dso. */
void kernel_symbols_preload(struct dsos *dsos);

/* Whether a kernel function starts an interrupt or exception, so that its "caller" made no call. */
bool is_interrupt_entry(const char *name);
