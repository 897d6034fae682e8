/* Preloaded, this gives hardware events the readings in $COUNTERS: "TYPE:CONFIG=VALUE,ENABLED,RUNNING ...". */
#include "syscall-shim.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long open_event(long *words)
{
	const struct perf_event_attr *attr = (void *)words[0];
	unsigned long long reading[3];
	char key[64];
	int ends[2];

	snprintf(key, sizeof(key), "%u:%llx=", attr->type, attr->config);

	char *at = strstr(getenv("COUNTERS") ?: "", key);

	if (!at && attr->type == PERF_TYPE_SOFTWARE)
		return real_syscall(SYS_perf_event_open, words);
	if (!at || pipe2(ends, O_CLOEXEC)) {
		errno = ENOENT;
		return -1;
	}
	at += strlen(key) - 1;
	for (int i = 0; i < 3; i++)
		reading[i] = strtoull(at + 1, &at, 10);
	if (write(ends[1], reading, sizeof(reading)) < 0)
		abort();
	close(ends[1]);
	return ends[0];
}
