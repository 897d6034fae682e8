/* Preloaded, this refuses events that record branches, and adds each one's branch_sample_type to the file "asked". */
#include "syscall-shim.h"

#include <stdio.h>

static long open_event(long *words)
{
	const struct perf_event_attr *attr = (void *)words[0];

	if (!(attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return real_syscall(SYS_perf_event_open, words);

	FILE *log = fopen("asked", "ae");

	if (log) {
		fwrite(&attr->branch_sample_type, sizeof(attr->branch_sample_type), 1, log);
		fclose(log);
	}
	errno = EOPNOTSUPP;
	return -1;
}
