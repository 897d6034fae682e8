/* The one place that states the version. The Makefile reads it too. */
#pragma once

#define PERF_VERSION "0.2.0"
