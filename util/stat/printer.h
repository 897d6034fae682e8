/* Where perf stat's results go, and the text around the counts. These report their own failures. */
#pragma once

#include "event/cpu-time.h"
#include "stat/counts.h"

#include <locale.h>

struct printer {
	const struct stat_options *options;
	int fd;
	locale_t numbers; /* the user's, if digits are grouped; else 0 */
	u64 intervals;	  /* printed so far */
};

/* Close it even after a failure. */
int printer_open(struct printer *printer, const struct stat_options *options);
void printer_close(struct printer *printer);

/* `time` is that of the interval's end, in nanoseconds since counting began. */
int print_interval(struct printer *printer, const struct counts *counts, u64 time);
/* `command_time` may be NULL. */
int print_totals(const struct printer *printer, const struct counts *counts, const struct cpu_time *command_time);
/* Why counts are missing or partial, and the cure. Never among lines that a program reads. */
int print_notes(const struct printer *printer, const struct counts *counts);
/* What was just read, before the run or interval is ended: unscaled, and to standard error. */
void print_readings(const struct counts *counts);
