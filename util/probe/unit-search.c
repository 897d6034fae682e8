#include "probe/unit-search.h"

#include "base/workers.h"

struct scan {
	struct cursor info;
	const char *name;
	u32_vec offsets; /* of the name in .debug_str */
	VEC(struct extent {
		u64 start;
		bool *mentions;
	}) units;
};

bool units_stand_alone(const struct lines *lines)
{
	static const u8 origin_elsewhere[] = {DW_AT_abstract_origin, DW_FORM_ref_addr};
	struct cursor abbreviations = lines_section(lines, ".debug_abbrev");

	return !lines->info.common.dwarf &&
	       !memmem(abbreviations.at, abbreviations.left, origin_elsewhere, sizeof(origin_elsewhere));
}

/* memmem() is slow with so short a needle. Most of DWARF's bytes are small numbers, so look for the largest. */
static bool holds(const u8 *start, const u8 *end, const void *bytes, size_t size)
{
	const u8 *needle = bytes;
	size_t rare = 0;

	for (size_t i = 1; i < size; i++)
		rare = needle[i] > needle[rare] ? i : rare;
	for (const u8 *at = start + rare; at < end && (at = memchr(at, needle[rare], (size_t)(end - at))); at++)
		if ((size_t)(end - at) >= size - rare && memcmp(at - rare, needle, size) == 0)
			return true;
	return false;
}

static void scan_unit(void *context, size_t index)
{
	const struct scan *scan = context;
	const struct extent *unit = &scan->units.at[index];
	const u8 *start = scan->info.at + MIN(unit->start, scan->info.left);
	const u8 *end =
		scan->info.at + MIN(index + 1 < scan->units.count ? unit[1].start : UINT64_MAX, scan->info.left);
	size_t size = strlen(scan->name) + 1;

	/* Compilers put a name in the entry itself if it is no longer than an offset. */
	*unit->mentions = (size <= sizeof(u64) || !scan->offsets.count) && holds(start, end, scan->name, size);
	vec_each (offset, &scan->offsets)
		*unit->mentions = *unit->mentions || holds(start, end, offset, sizeof(*offset));
}

bool *units_mentioning(struct lines *lines, const char *name)
{
	bool *mentions = memset(memory_new(lines->units.count + 1), true, lines->units.count);
	struct cursor strings = lines_section(lines, ".debug_str");
	struct scan scan = {lines_section(lines, ".debug_info"), name};

	/* With these, names are given by index or are in other files. */
	if (!*name || lines_section(lines, ".debug_str_offsets").left || lines_section(lines, ".debug_addr").left ||
	    elf_file_is_foreign(lines->info.main.file))
		return mentions;
	for (const u8 *at = strings.at;
	     (at = memmem(at, strings.left - (size_t)(at - strings.at), name, strlen(name) + 1)); at++)
		vec_push(&scan.offsets, (u32)(at - strings.at));
	vec_each (unit, &lines->units)
		vec_push(&scan.units, {unit->key, &mentions[table_id(&lines->units, unit)]});
	vec_sort_by_key(&scan.units);
	run_in_parallel(scan.units.count, scan_unit, &scan);
	vec_release(&scan.offsets);
	vec_release(&scan.units);
	return mentions;
}
