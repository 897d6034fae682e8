#include "symbol/debug-info.h"

#include "base/cursor.h"
#include "symbol/locate.h"

static bool open_dwarf(struct dwarf_file *opened, struct dso *dso, struct elf_file *file, enum debug_need need)
{
	const char *damaged;

	if (!debug_image_make(file, need, &opened->made, &damaged)) {
		dso_set_problem(dso,
				"the %s section of %s cannot be expanded, so it has no source lines; replace that file",
				damaged, file->path);
		return false;
	}
	opened->file = opened->made ? opened->made : file;
	opened->dwarf = dwarf_begin_elf(opened->file->elf, DWARF_C_READ, NULL);
	return opened->dwarf;
}

/* Reads .gnu_debugaltlink or DWARF 5's .debug_sup. NULL if the file has neither. */
static const char *read_common_link(const struct elf_file *file, struct build_id *id)
{
	struct section section;
	bool standard = elf_file_section_named(file, ".debug_sup", &section);
	Elf_Data *data = standard || elf_file_section_named(file, ".gnu_debugaltlink", &section) ?
				 elf_rawdata(section.scn, NULL) :
				 NULL;
	struct cursor link = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);

	cursor_take(&link, standard ? sizeof(u16) + sizeof(u8) : 0);

	const char *path = cursor_string(&link);

	cursor_take(&link, standard); /* the length of what is left */
	if (link.overrun)
		return NULL;
	*id = build_id_from(link.at, link.left);
	return path;
}

bool debug_info_has_id(const struct elf_file *file, const struct build_id *wanted)
{
	struct build_id id = file->build_id;

	if (!id.size)
		read_common_link(file, &id);
	return build_id_matches(&id, wanted);
}

struct elf_file *debug_info_common_file(struct dso *dso, const struct elf_file *file, struct build_id *id,
					const char **link)
{
	*link = read_common_link(file, id);
	return *link ? locate_common_debug_file(dso, file, *link, id, debug_info_has_id) : NULL;
}

static void open_common(struct debug_info *info, struct dso *dso, struct elf_file *file)
{
	struct build_id id;
	const char *path;

	info->common_file = debug_info_common_file(dso, file, &id, &path);
	if (!path)
		return;
	if (!info->common_file || !open_dwarf(&info->common, dso, info->common_file, NEED_LINES)) {
		dso_set_problem(dso,
				"%s, which holds part of its debug information, is missing or from another build, so "
				"some inlined functions are not shown; restore that file",
				path);
		/* Given nothing, libdw would look for itself, and take whatever has the name. */
		elf_file_free(info->common.made);
		open_dwarf(&info->common, dso, file, NEED_NOTHING);
	}
	if (info->common.dwarf)
		dwarf_setalt(info->main.dwarf, info->common.dwarf);
}

bool debug_info_open(struct debug_info *info, struct dso *dso, enum debug_need need)
{
	const char *name = need == NEED_FRAMES ? "frame" : "info";
	struct elf_file *file = dso_image(dso);
	struct section section;

	*info = (struct debug_info){.code_start = UINT64_MAX};
	/* Few files have .debug_frame, so it is not worth a download. */
	if (!file || !debug_section_named(file, name, &section))
		file = dso_debug_file(dso, need >= NEED_LINES);
	if (!file || !debug_section_named(file, name, &section) || !open_dwarf(&info->main, dso, file, need))
		return false;
	elf_file_each_section (code, file)
		if (code.header.sh_flags & SHF_EXECINSTR)
			info->code_start = MIN(info->code_start, code.header.sh_addr);
	if (need >= NEED_LINES)
		open_common(info, dso, file);
	return true;
}

static struct dwarf_file reopened(const struct dwarf_file *opened)
{
	return (struct dwarf_file){opened->dwarf ? dwarf_begin_elf(opened->file->elf, DWARF_C_READ, NULL) : NULL,
				   opened->file};
}

bool debug_info_reopen(struct debug_info *again, const struct debug_info *info)
{
	*again = (struct debug_info){reopened(&info->main), .code_start = info->code_start};
	if (again->main.dwarf && info->common.dwarf) {
		again->common = reopened(&info->common);
		dwarf_setalt(again->main.dwarf, again->common.dwarf);
	}
	return again->main.dwarf;
}

void debug_info_release(struct debug_info *info)
{
	dwarf_end(info->main.dwarf);
	dwarf_end(info->common.dwarf);
	elf_file_free(info->main.made);
	elf_file_free(info->common.made);
	elf_file_free(info->common_file);
}
