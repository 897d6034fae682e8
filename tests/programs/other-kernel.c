/*
 * Preloaded, this makes perf_event_open() answer as another machine's would.
 *   KERNEL_VERSION=418   what is newer than Linux 4.18 is invalid
 *   KERNEL_ERRNO=n       every call fails so
 *   KERNEL_PMU=absent    there are no hardware events
 *   KERNEL_PMU=FILE      cpu-clock stands in for them, and each open adds "type config cpu" to FILE
 */
#include "syscall-shim.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_too_new(const struct perf_event_attr *attr, long version)
{
	/* How many bits of each field a kernel knows. */
	static const struct {
		int version, flags, sample_type, read_format;
	} kernels[] = {{600, 38, 25, 5}, {512, 35, 25, 4}, {501, 31, 20, 4}, {0, 29, 20, 4}}, *kernel;
	uint64_t flags;

	for (kernel = kernels; kernel->version > version;)
		kernel++;
	memcpy(&flags, (const char *)&attr->read_format + sizeof(attr->read_format), sizeof(flags));
	return flags >> kernel->flags || attr->sample_type >> kernel->sample_type ||
	       attr->read_format >> kernel->read_format || (attr->inherit && attr->sample_type & PERF_SAMPLE_READ);
}

/* Returns the error to fail with, or 0. */
static int adapt(struct perf_event_attr *attr, int cpu)
{
	const char *version = getenv("KERNEL_VERSION"), *failure = getenv("KERNEL_ERRNO"), *pmu = getenv("KERNEL_PMU");

	if (failure)
		return atoi(failure);
	if (version && is_too_new(attr, atol(version)))
		return EINVAL;
	if (!pmu || attr->type == PERF_TYPE_SOFTWARE)
		return 0;
	if (strcmp(pmu, "absent") == 0)
		return ENOENT;

	FILE *log = fopen(pmu, "ae");

	if (!log)
		return errno;
	fprintf(log, "%u %llu %d\n", attr->type, (unsigned long long)attr->config, cpu);
	fclose(log);
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->precise_ip = 0;
	return 0;
}

static long open_event(long *words)
{
	const struct perf_event_attr *given = (void *)words[0];
	struct perf_event_attr attr = {0};
	const long adapted[6] = {(long)&attr, words[1], words[2], words[3], words[4]};

	memcpy(&attr, given, given->size < sizeof(attr) ? given->size : sizeof(attr));
	attr.size = sizeof(attr);
	errno = adapt(&attr, (int)words[2]);
	return errno ? -1 : real_syscall(SYS_perf_event_open, adapted);
}
