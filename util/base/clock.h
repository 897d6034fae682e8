/* Times, which are nanoseconds everywhere. */
#pragma once

#include "base/buffer.h"

#include <time.h>

static inline u64 timespec_ns(struct timespec time)
{
	return (u64)time.tv_sec * NS_PER_SECOND + (u64)time.tv_nsec;
}

static inline u64 clock_ns(clockid_t clock)
{
	struct timespec now = {0};

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

static inline double in_seconds(u64 nanoseconds)
{
	return (double)nanoseconds / (double)NS_PER_SECOND;
}

/* With nine decimals if `fine`, else six. The whole seconds are right-aligned in `width`. */
ALWAYS_INLINE void buffer_add_seconds(struct buffer *buffer, u64 time, int width, bool fine)
{
	buffer_add_decimal(buffer, time / NS_PER_SECOND, width, ' ');
	buffer_add_char(buffer, '.');
	buffer_add_decimal(buffer, fine ? time % NS_PER_SECOND : time % NS_PER_SECOND / NS_PER_US, fine ? 9 : 6, '0');
}
