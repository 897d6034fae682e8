/* Preloaded, this refuses events that record branches, and adds each one's branch_sample_type to the file "asked". */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long sysno, ...)
{
	long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	long words[6];
	va_list arguments;

	va_start(arguments, sysno);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);

	const struct perf_event_attr *attr = (void *)words[0];

	if (sysno != SYS_perf_event_open || !(attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return real(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);

	FILE *log = fopen("asked", "ae");

	if (log) {
		fwrite(&attr->branch_sample_type, sizeof(attr->branch_sample_type), 1, log);
		fclose(log);
	}
	errno = EOPNOTSUPP;
	return -1;
}
