#include "event/pmu.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <dirent.h>

static const char *sysfs_root(void)
{
	const char *root = getenv("SYSFS_PATH");

	return root && *root ? root : "/sys";
}

int online_cpus(int_vec *cpus)
{
	AUTO_FREE char *list = read_line("%s/devices/system/cpu/online", sysfs_root());

	if (!list || !parse_cpu_list(list, cpus))
		return error("cannot read %s/devices/system/cpu/online; mount sysfs there", sysfs_root());
	return 0;
}

static int lowest_cpu_first(const void *a, const void *b)
{
	return COMPARE(((const struct core_pmu *)a)->cpus.at[0], ((const struct core_pmu *)b)->cpus.at[0]);
}

void hybrid_pmus(core_pmu_vec *pmus)
{
	AUTO_FREE char *folder = string_format("%s/bus/event_source/devices", sysfs_root());
	DIR *entries = opendir(folder);

	/* Only a core PMU has "cpus"; the others have "cpumask" or neither. */
	for (struct dirent *entry; entries && (entry = readdir(entries));) {
		AUTO_FREE char *cpus = read_line("%s/%s/cpus", folder, entry->d_name);
		AUTO_FREE char *type = cpus ? read_line("%s/%s/type", folder, entry->d_name) : NULL;
		struct core_pmu pmu = {0};

		if (type && parse_cpu_list(cpus, &pmu.cpus)) {
			pmu.name = string_copy(entry->d_name);
			pmu.type = (u32)strtoul(type, NULL, 10);
			vec_push(pmus, pmu);
		} else {
			vec_release(&pmu.cpus);
		}
	}
	if (entries)
		closedir(entries);
	vec_sort(pmus, lowest_cpu_first);
	if (pmus->count < 2)
		core_pmus_release(pmus);
}

void core_pmus_release(core_pmu_vec *pmus)
{
	vec_each (pmu, pmus) {
		free(pmu->name);
		vec_release(&pmu->cpus);
	}
	vec_release(pmus);
}
