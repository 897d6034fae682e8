#include "symbol/units.h"

#include "symbol/details.h"
#include "symbol/dsos.h"
#include "symbol/jit-code.h"

#include <dwarf.h>
#include <sys/mman.h>

#define RELEASE_INTERVAL (4 * MIB)

static bool is_live(const struct lines *lines, u64 start, u64 end)
{
	return start >= lines->info.code_start && start < end;
}

void lines_add_ranges(const struct lines *lines, Dwarf_Die *entry, u32 item, range_vec *ranges)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t offset = 0; (offset = dwarf_ranges(entry, offset, &base, &start, &end)) > 0;)
		if (is_live(lines, start, end))
			vec_push(ranges, {start, end, item});
}

static void read_address_table(struct lines *lines)
{
	Dwarf_Aranges *table;
	size_t count = 0;

	dwarf_getaranges(lines->info.main.dwarf, &table, &count);
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off root;

		if (dwarf_getarangeinfo(dwarf_onearange(table, i), &start, &size, &root))
			continue;

		const struct unit *unit = table_get(&lines->units, root);

		if (is_live(lines, start, range_end(start, size)))
			vec_push(&lines->unit_ranges, {start, range_end(start, size), table_id(&lines->units, unit)});
	}
	ranges_finish(&lines->unit_ranges);
}

void lines_note_reading(struct lines *lines, size_t bytes)
{
	const struct elf_file *file = lines->info.main.file;
	size_t page = (size_t)getpagesize();

	lines->touched += bytes;
	if (lines->touched < RELEASE_INTERVAL || !file->mapped)
		return;
	lines->touched = 0;

	struct cursor entries = lines_section(lines, ".debug_info");
	size_t skew = -(uintptr_t)entries.at % page;

	if (entries.at >= file->bytes && entries.at < file->bytes + file->size && entries.left > RELEASE_INTERVAL)
		madvise((u8 *)entries.at + skew, (entries.left - skew) / page * page, MADV_DONTNEED);
}

/*
 * libdw reads every unit's header on its way to a later one. Doing that here lets the pages go again, which for
 * vmlinux is most of the memory. With `listing`, also adds the units that .debug_aranges leaves out: clang writes
 * none, and assemblers some.
 */
static void walk_units(struct lines *lines, bool listing)
{
	Dwarf_Off last = 0;
	Dwarf_Die root;

	lines->walked = true;
	for (Dwarf_CU *each = NULL;
	     dwarf_get_units(lines->info.main.dwarf, each, &each, NULL, NULL, &root, NULL) == 0;) {
		if (!root.addr)
			continue;
		if (listing && !table_find(&lines->units, dwarf_dieoffset(&root))) {
			const struct unit *unit = table_get(&lines->units, dwarf_dieoffset(&root));

			lines_add_ranges(lines, &root, table_id(&lines->units, unit), &lines->unit_ranges);
		}
		lines_note_reading(lines, MIN(dwarf_dieoffset(&root) - last, RELEASE_INTERVAL / 8));
		last = dwarf_dieoffset(&root);
	}
}

struct lines *lines_of(struct dso *dso, u64 *address)
{
	if (!dso->lines) {
		dso->lines = NEW(struct lines);
		*dso->lines = (struct lines){dso, .lock = PTHREAD_MUTEX_INITIALIZER};
		dso->lines->available = debug_info_open(
			&dso->lines->info, dso, dso->dsos->options.with_variables ? NEED_VARIABLES : NEED_LINES);
		if (dso->lines->available) {
			walk_units(dso->lines, false);
			read_address_table(dso->lines);
		}
	}
	*address = dso_link_address(dso, *address);
	return dso->lines->available ? dso->lines : NULL;
}

void dso_open_lines(struct dso *dso)
{
	lines_of(dso, &(u64){0});
}

bool dso_has_lines(struct dso *dso)
{
	return details_exist(dso) || (dso->jit ? dso->jit->logs[JIT_DUMP].opened : lines_of(dso, &(u64){0}) != NULL);
}

struct cursor lines_section(const struct lines *lines, const char *name)
{
	struct section section;
	Elf_Data *data =
		elf_file_section_named(lines->info.main.file, name, &section) ? elf_getdata(section.scn, NULL) : NULL;

	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over("", 0);
}

void lines_list_units(struct lines *lines)
{
	if (lines->all_units_listed)
		return;
	lines->all_units_listed = true;
	walk_units(lines, true);
	ranges_finish(&lines->unit_ranges);
}

void lines_take_unit(struct lines *reader, struct unit *unit)
{
	if (!reader->walked)
		walk_units(reader, false);
	unit->lines = reader;
	unit->state = dwarf_offdie(reader->info.main.dwarf, unit->key, &unit->root) ? UNIT_READY : UNIT_BROKEN;
}

struct unit *lines_read_unit(struct lines *lines, struct unit *unit)
{
	if (unit->state == UNIT_UNREAD)
		lines_take_unit(lines, unit);
	return unit->state == UNIT_READY ? unit : NULL;
}

struct unit *lines_unit_at(struct lines *lines, u64 address)
{
	const struct range *range = ranges_find(&lines->unit_ranges, address);

	if (!range && !lines->all_units_listed) {
		lines_list_units(lines);
		range = ranges_find(&lines->unit_ranges, address);
	}
	/* Each unit that had a copy of a merged function may claim the one that was kept, which is the first's. */
	for (const struct range *other = range; other && other->start == range->start;
	     other = ranges_find_next(other, address))
		range = other;
	return range ? lines_read_unit(lines, &lines->units.at[range->item]) : NULL;
}

struct unit *dso_unit_at(struct dso *dso, u64 *address)
{
	struct lines *lines = lines_of(dso, address);

	return lines ? lines_unit_at(lines, *address) : NULL;
}

size_t lines_add_helpers(struct lines *lines, size_t count)
{
	for (struct debug_info info; lines->helpers.count < count && debug_info_reopen(&info, &lines->info);) {
		vec_push(&lines->helpers, NEW(struct lines));
		**vec_last(&lines->helpers) = (struct lines){lines->dso, .info = info};
	}
	return MIN(lines->helpers.count, count);
}

bool unit_is_c(struct unit *unit)
{
	enum { LANGUAGE_C17 = 0x2c };
	int language = dwarf_srclang(&unit->root);

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11 ||
	       language == LANGUAGE_C17;
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	vec_each (helper, &lines->helpers)
		lines_free(*helper);
	vec_release(&lines->helpers);
	vec_each (unit, &lines->units)
		vec_release(&unit->functions);
	table_release(&lines->units);
	vec_release(&lines->unit_ranges);
	vec_release(&lines->functions);
	table_release(&lines->files);
	vec_each (scope, &lines->scopes)
		vec_release(&scope->children);
	table_release(&lines->scopes);
	arena_release(&lines->arena);
	debug_info_release(&lines->info);
	free(lines);
}
