/* The features that describe this machine and this run. */
#pragma once

#include "data/recording.h"

#include <time.h>

#define PERF_VERSION "0.1.0"

/* `arguments` are the words after "perf". */
void host_features_add(struct recording *recording, char *const *arguments, clockid_t clock);
