#include "stat/rows.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

static u32 row_labelled(struct rows *rows, const char *label)
{
	vec_each (known, &rows->labels)
		if (string_equal(*known, label))
			return (u32)(known - rows->labels.at);
	vec_push(&rows->labels, label);
	return (u32)rows->labels.count - 1;
}

/* -1 if the kernel does not say. */
static int topology_id(int cpu, const char *part)
{
	AUTO_FREE char *path = string_format("%s/devices/system/cpu/cpu%d/topology/%s_id", sysfs_root(), cpu, part);

	return (int)read_number(path, -1);
}

static const char *cpu_label(struct arena *arena, int cpu, enum split split)
{
	if (split == SPLIT_CPU)
		return arena_format(arena, "%d", cpu);
	if (split != SPLIT_CORE && split != SPLIT_SOCKET)
		return "";

	int socket = topology_id(cpu, "physical_package"), die = topology_id(cpu, "die"),
	    core = topology_id(cpu, "core");

	if (core < 0)
		return NULL;
	return split == SPLIT_SOCKET ? arena_format(arena, "S%d", MAX(socket, 0)) :
				       arena_format(arena, "S%d-D%d-C%d", MAX(socket, 0), MAX(die, 0), core);
}

int rows_init(struct rows *rows, const struct target *target, enum split split)
{
	vec_grow_zeroed(&rows->of_task, target->tasks.count);
	vec_grow_zeroed(&rows->of_cpu, (size_t)*vec_last(&target->online_cpus) + 1);
	if (split == SPLIT_THREAD) {
		vec_each (task, &target->tasks) {
			AUTO_FREE char *name = read_line("/proc/%d/comm", task->tid);

			rows->of_task.at[task - target->tasks.at] = (u32)rows->labels.count;
			vec_push(&rows->labels, arena_format(&rows->arena, "%s-%d", name ? name : "", task->tid));
		}
		return 0;
	}
	vec_each (cpu, &target->cpus) {
		const char *label = cpu_label(&rows->arena, *cpu, split);

		if (!label)
			return error("sysfs does not say where CPU %d is; use -A for the counts of each CPU", *cpu);
		rows->of_cpu.at[*cpu] = row_labelled(rows, label);
	}
	return 0;
}

void rows_release(struct rows *rows)
{
	vec_release(&rows->labels);
	vec_release(&rows->of_cpu);
	vec_release(&rows->of_task);
	arena_release(&rows->arena);
}
