#include "event/pmu.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <strings.h>

const char *sysfs_root(void)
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

static void list_folder(struct arena *arena, const char *folder, string_vec *names)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			vec_push(names, arena_strdup(arena, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
}

static void add_pmu(struct pmus *pmus, const char *devices, const char *name)
{
	struct pmu pmu = {.name = name, .folder = arena_format(&pmus->arena, "%s/%s", devices, name)};
	AUTO_FREE char *type = read_line("%s/type", pmu.folder);
	AUTO_FREE char *cores = read_line("%s/cpus", pmu.folder);
	AUTO_FREE char *readers = cores ? NULL : read_line("%s/cpumask", pmu.folder);
	u64 number;

	/* A PMU whose CPUs are all offline has an empty list, and counts nothing. */
	if (!type || !parse_u64(type, 10, &number) ||
	    ((cores || readers) && !parse_cpu_list(cores ? cores : readers, &pmu.cpus))) {
		vec_release(&pmu.cpus);
		return;
	}
	pmu.type = (u32)number;
	pmu.core = cores || string_equal(name, "cpu");
	pmu.whole_machine = readers && !pmu.core;
	pmus->core_kinds += pmu.core;
	vec_push(&pmus->all, pmu);
}

static int cores_first(const void *a, const void *b)
{
	const struct pmu *one = a, *other = b;

	if (one->core != other->core)
		return other->core - one->core;
	if (one->core && one->cpus.count && other->cpus.count)
		return COMPARE(one->cpus.at[0], other->cpus.at[0]);
	return strverscmp(one->name, other->name);
}

struct pmus *pmus_loaded(struct pmus *pmus)
{
	if (pmus->loaded)
		return pmus;

	AUTO_FREE char *devices = string_format("%s/bus/event_source/devices", sysfs_root());
	AUTO_VEC string_vec names = {0};

	list_folder(&pmus->arena, devices, &names);
	vec_each (name, &names)
		add_pmu(pmus, devices, *name);
	vec_sort(&pmus->all, cores_first);
	pmus->loaded = true;
	return pmus;
}

void pmus_release(struct pmus *pmus)
{
	vec_each (pmu, &pmus->all)
		vec_release(&pmu->cpus);
	vec_release(&pmus->all);
	arena_release(&pmus->arena);
}

size_t pmu_family_length(const struct pmu *pmu)
{
	const char *last = strrchr(pmu->name, '_');
	u64 number;

	/* Arm's are numbered by address. */
	if (!pmu->core && last && isdigit((u8)last[1]) && parse_u64(last + 1, 16, &number))
		return (size_t)(last - pmu->name);
	return strlen(pmu->name);
}

static bool matches_with_or_without_prefix(const char *pattern, const char *name)
{
	const char *bare = after_prefix(name, "uncore_");

	return fnmatch(pattern, name, 0) == 0 || (bare && fnmatch(pattern, bare, 0) == 0);
}

bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
	AUTO_FREE char *family = string_format("%.*s", (int)pmu_family_length(pmu), pmu->name);

	return matches_with_or_without_prefix(pattern, pmu->name) || matches_with_or_without_prefix(pattern, family);
}

void pmu_aliases(struct arena *arena, const struct pmu *pmu, string_vec *names)
{
	AUTO_VEC string_vec files = {0};

	list_folder(arena, arena_format(arena, "%s/events", pmu->folder), &files);
	vec_each (file, &files)
		if (!ends_with(*file, ".scale") && !ends_with(*file, ".unit") && !ends_with(*file, ".per-pkg") &&
		    !ends_with(*file, ".snapshot"))
			vec_push(names, *file);
}

static const char *read_into(struct arena *arena, const struct pmu *pmu, const char *file)
{
	AUTO_FREE char *line = read_line("%s/%s", pmu->folder, file);

	return line ? arena_strdup(arena, line) : NULL;
}

bool pmu_find_alias(struct arena *arena, const struct pmu *pmu, const char *name, struct pmu_alias *alias)
{
	AUTO_VEC string_vec names = {0};
	AUTO_ARENA scratch = {0};

	pmu_aliases(&scratch, pmu, &names);
	vec_each (known, &names) {
		if (strcasecmp(*known, name) != 0)
			continue;
		alias->terms = read_into(arena, pmu, arena_format(&scratch, "events/%s", *known));
		alias->scale = read_into(arena, pmu, arena_format(&scratch, "events/%s.scale", *known));
		alias->unit = read_into(arena, pmu, arena_format(&scratch, "events/%s.unit", *known));
		return alias->terms;
	}
	return false;
}

void pmu_fields(struct arena *arena, const struct pmu *pmu, string_vec *names)
{
	list_folder(arena, arena_format(arena, "%s/format", pmu->folder), names);
}

bool pmu_find_field(const struct pmu *pmu, const char *name, struct pmu_field *field)
{
	AUTO_FREE char *line = strchr(name, '/') ? NULL : read_line("%s/format/%s", pmu->folder, name);
	char *ranges = line;
	AUTO_VEC int_vec bits = {0};

	if (!line)
		return false;
	*field = (struct pmu_field){.word = config_word(strsep(&ranges, ":"))};
	/* "0-7,32-35" is written as a list of CPUs is. */
	if (field->word < 0 || !ranges || !parse_cpu_list(ranges, &bits))
		return true;
	vec_each (bit, &bits) {
		if (*bit >= 64) {
			field->bits = 0;
			break;
		}
		field->bits |= BIT(*bit);
	}
	return true;
}

int config_word(const char *name)
{
	static const char *const words[] = {"config", "config1", "config2", "config3"};

	for (int i = 0; i < (int)ARRAY_SIZE(words); i++)
		if (string_equal(name, words[i]))
			return i;
	return -1;
}
