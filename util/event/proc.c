#include "event/proc.h"

#include "base/file.h"

enum { KERNEL_THREAD_FLAG = 0x200000 };

const char *proc_stat_field(struct buffer *stat, s32 pid, s32 tid, enum stat_field field)
{
	AUTO_FREE char *path =
		tid ? string_format("/proc/%d/task/%d/stat", pid, tid) : string_format("/proc/%d/stat", pid);
	/* The name may hold anything, a bracket too. */
	const char *at = buffer_add_file(stat, path) ? NULL : strrchr(stat->at, ')');

	for (enum stat_field passed = STAT_STATE; at && passed <= field; passed++)
		at = strchr(at + 1, ' ');
	return at ? at + 1 : "";
}

s64 proc_status_number(s32 tid, const char *name, bool last)
{
	AUTO_FREE char *path = string_format("/proc/%d/status", tid);
	AUTO_FREE char *start = string_format("\n%s:", name);
	AUTO_BUFFER status = {0};
	const char *line = buffer_add_file(&status, path) ? NULL : strstr(status.at, start);
	const char *tab = !line ? NULL : last ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : strchr(line, '\t');

	return tab ? strtoll(tab, NULL, 10) : -1;
}

void proc_list_threads(s32 pid, int_vec *tids)
{
	AUTO_FREE char *folder = string_format("/proc/%d/task", pid);

	list_numbered(folder, "", tids);
}

enum thread_state thread_state(s32 pid, s32 tid)
{
	AUTO_BUFFER stat = {0};
	char state = *proc_stat_field(&stat, pid, tid, STAT_STATE);

	if (!state || strchr("ZX", state))
		return THREAD_GONE;
	return state == 'R' ? THREAD_RUNNABLE : THREAD_ASLEEP;
}

bool is_kernel_thread(s32 pid)
{
	AUTO_BUFFER stat = {0};

	return strtoull(proc_stat_field(&stat, pid, pid, STAT_FLAGS), NULL, 10) & KERNEL_THREAD_FLAG;
}

u64 thread_switches(pid_t tid)
{
	s64 switches = proc_status_number(tid, "voluntary_ctxt_switches", false) +
		       proc_status_number(tid, "nonvoluntary_ctxt_switches", false);

	return (u64)MAX(switches, 0);
}
