/* What /proc says about one task. */
#pragma once

#include "base/buffer.h"

/* As proc(5) numbers them. */
enum stat_field { STAT_STATE = 3, STAT_FLAGS = 9, STAT_USER_TIME = 14, STAT_START_TIME = 22 };

/* The text from that field on, in `stat`; empty if the task is gone. With `tid` 0 it is of the whole process. */
const char *proc_stat_field(struct buffer *stat, s32 pid, s32 tid, enum stat_field field);
/* The first or the last number on a line of its status, such as "Uid"; or -1. */
s64 proc_status_number(s32 tid, const char *name, bool last);
void proc_list_threads(s32 pid, int_vec *tids);

static inline u64 proc_ticks_ns(u64 ticks)
{
	return ticks * (NS_PER_SECOND / (u64)sysconf(_SC_CLK_TCK));
}

enum thread_state { THREAD_GONE, THREAD_RUNNABLE, THREAD_ASLEEP };

enum thread_state thread_state(s32 pid, s32 tid);
bool is_kernel_thread(s32 pid);

/* The context switches of one thread so far. */
u64 thread_switches(pid_t tid);
