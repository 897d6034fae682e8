#include "event/target.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "event/pmu.h"
#include "event/proc.h"

#include <pwd.h>

static void add_process(struct target *target, int pid)
{
	AUTO_VEC int_vec tids = {0};

	proc_list_threads(pid, &tids);
	vec_each (tid, &tids)
		vec_push(&target->tasks, {pid, *tid});
}

static int add_listed(struct target *target, const char *list, bool whole_processes)
{
	const char *what = whole_processes ? "process" : "thread";
	AUTO_VEC string_vec items = {0};
	AUTO_ARENA arena = {0};
	u64 id;

	split_list(&arena, list, &items);
	vec_each (item, &items) {
		if (!parse_u64(*item, 10, &id) || !id || id > INT32_MAX)
			return error("'%s' is not a %s id; give numbers separated by commas", *item, what);

		int pid = (int)proc_status_number((int)id, "Tgid", false);

		if (pid < 0)
			return error("there is no %s %s; find the id with 'ps -eL'", what, *item);
		if (whole_processes)
			add_process(target, pid);
		else
			vec_push(&target->tasks, {pid, (s32)id});
	}
	return items.count ? 0 : error("the list of %s ids is empty", what);
}

static int add_user(struct target *target, const char *name)
{
	const struct passwd *user = getpwnam(name);
	AUTO_VEC int_vec pids = {0};
	u64 uid = user ? user->pw_uid : 0;

	if (!user && !parse_u64(name, 10, &uid))
		return error("there is no user '%s'; give -u a name or a numeric id", name);
	list_numbered("/proc", "", &pids);
	vec_each (pid, &pids)
		if (*pid != getpid() && proc_status_number(*pid, "Uid", false) == (s64)uid)
			add_process(target, *pid);
	target->optional = true;
	return target->tasks.count ? 0 : error("user %s has no processes to sample", name);
}

static int by_process_then_thread(const void *a, const void *b)
{
	const struct task *first = a, *second = b;

	return COMPARE(first->pid, second->pid) ?: COMPARE(first->tid, second->tid);
}

/* A thread that is named twice would be sampled twice. */
static void drop_repeats(struct target *target)
{
	size_t kept = 0;

	vec_sort(&target->tasks, by_process_then_thread);
	vec_each (task, &target->tasks)
		if (!kept || task->tid != target->tasks.at[kept - 1].tid)
			target->tasks.at[kept++] = *task;
	target->tasks.count = kept;
}

/* This folder is made anew, with another inode, whenever the CPU comes up. */
static bool began_new_life(struct target *target, int cpu)
{
	AUTO_FREE char *path = string_format("%s/devices/system/cpu/cpu%d/topology", sysfs_root(), cpu);
	struct stat status;
	u64 life = stat(path, &status) ? 1 : status.st_ino;

	vec_grow_zeroed(&target->cpu_lives, (size_t)cpu + 1);

	bool is_new = target->cpu_lives.at[cpu] != life;

	target->cpu_lives.at[cpu] = life;
	return is_new;
}

void target_find_arrivals(struct target *target, int_vec *cpus)
{
	AUTO_VEC int_vec online = {0};

	online_cpus(&online);
	vec_each (cpu, &online)
		if (began_new_life(target, *cpu))
			vec_push(cpus, *cpu);
}

static int choose_cpus(struct target *target, const char *list)
{
	if (online_cpus(&target->online_cpus))
		return -1;
	vec_each (cpu, &target->online_cpus)
		began_new_life(target, *cpu);
	target->every_cpu = !list;
	if (!list)
		vec_append(&target->cpus, target->online_cpus.at, target->online_cpus.count);
	else if (!parse_cpu_list(list, &target->cpus))
		return error("-C takes a list of CPUs such as 0,2-3, not '%s'", list);
	vec_each (cpu, &target->cpus)
		if (!int_vec_has(&target->online_cpus, *cpu))
			return error("CPU %d is not online; /sys/devices/system/cpu/online lists those that are", *cpu);
	return 0;
}

int target_init(struct target *target, const struct target_options *options, pid_t workload)
{
	*target = (struct target){
		.attached = target_options_attach(options),
		.whole_processes = options->pids || options->user || !options->tids,
	};
	if (choose_cpus(target, options->cpus) || (options->pids && add_listed(target, options->pids, true)) ||
	    (options->tids && add_listed(target, options->tids, false)) ||
	    (options->user && add_user(target, options->user)))
		return -1;
	if (target->attached && options->all_cpus)
		warning("-a is ignored, because -p, -t or -u says what to sample");
	target->system_wide = !target->attached && (options->all_cpus || options->cpus || !workload);
	if (!target->attached && !target->system_wide)
		vec_push(&target->tasks, {workload, workload});
	drop_repeats(target);
	return 0;
}

void target_release(struct target *target)
{
	vec_release(&target->tasks);
	vec_release(&target->cpus);
	vec_release(&target->online_cpus);
	vec_release(&target->cpu_lives);
}

bool target_has_exited(const struct target *target)
{
	/* A process's first thread may end before the others. */
	vec_each (task, &target->tasks)
		if (thread_state(task->pid, task->tid) != THREAD_GONE ||
		    (target->whole_processes && proc_status_number(task->pid, "Threads", false) > 1))
			return false;
	return true;
}
