#include "event/cpu-time.h"

#include "base/file.h"
#include "base/text.h"
#include "event/proc.h"

/* Reads `count` clock-tick counts, as nanoseconds, that come after `skipped` words. */
static void read_ticks(const char *text, int skipped, u64 *times, int count)
{
	for (int i = -skipped; i < count; i++) {
		text += strspn(text, " ");
		if (i >= 0)
			times[i] = proc_ticks_ns(strtoull(text, NULL, 10));
		text += strcspn(text, " ");
	}
}

/* With `tid` 0, of the process and the children that it has waited for. */
static struct cpu_time time_in_stat(s32 pid, s32 tid)
{
	enum { USER, KERNEL, CHILDREN_USER, CHILDREN_KERNEL, COUNT };
	AUTO_BUFFER stat = {0};
	u64 times[COUNT] = {0};

	read_ticks(proc_stat_field(&stat, pid, tid, STAT_USER_TIME), 0, times, tid ? CHILDREN_USER : COUNT);
	return (struct cpu_time){times[USER] + times[CHILDREN_USER], times[KERNEL] + times[CHILDREN_KERNEL]};
}

struct cpu_time process_cpu_time(pid_t pid)
{
	return time_in_stat(pid, 0);
}

static struct cpu_time time_on_cpus(const int_vec *cpus)
{
	enum { USER, NICE, KERNEL, IDLE, WAITING, INTERRUPTS, SOFT_INTERRUPTS, COUNT };
	AUTO_BUFFER stat = {0};
	struct cpu_time total = {0};

	buffer_add_file(&stat, "/proc/stat");
	for (const char *line = stat.at; line && (line = strstr(line + 1, "\ncpu"));) {
		u64 times[COUNT];

		if (!int_vec_has(cpus, (int)strtol(line + strlen("\ncpu"), NULL, 10)))
			continue;
		read_ticks(line, 1, times, COUNT);
		total.user += times[USER] + times[NICE];
		total.kernel += times[KERNEL] + times[INTERRUPTS] + times[SOFT_INTERRUPTS];
	}
	return total;
}

struct cpu_time target_cpu_time(const struct target *target)
{
	struct cpu_time total = {0};

	if (target->system_wide)
		return time_on_cpus(&target->cpus);
	vec_each (task, &target->tasks) {
		if (task > target->tasks.at && task->pid == task[-1].pid && target->whole_processes)
			continue;

		struct cpu_time time = time_in_stat(task->pid, target->whole_processes ? 0 : task->tid);

		total.user += time.user;
		total.kernel += time.kernel;
	}
	return total;
}
