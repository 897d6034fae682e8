/* For a preloaded library that stands between perf and perf_event_open. It defines open_event(). */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

/* `words` are the call's arguments. */
static long open_event(long *words);

static long real_syscall(long sysno, const long *words)
{
	long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");

	return real(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}

long syscall(long sysno, ...)
{
	long words[6];
	va_list arguments;

	va_start(arguments, sysno);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);
	return sysno == SYS_perf_event_open ? open_event(words) : real_syscall(sysno, words);
}
