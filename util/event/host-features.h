/* The features that describe this machine and this run. */
#pragma once

#include "data/recording.h"

#include <time.h>

/* `arguments` are the words after "perf". */
void host_features_add(struct recording *recording, char *const *arguments, clockid_t clock);
