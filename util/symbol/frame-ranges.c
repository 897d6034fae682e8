#include "symbol/frame-ranges.h"

#include "base/cursor.h"
#include "base/table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* libdw splits the section into entries, but leaves their addresses encoded. */
static u64 take_encoded(struct cursor *cursor, u8 encoding, const struct elf_file *file)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? cursor_u64(cursor) : cursor_u32(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (u64)(s32)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor->overrun = true;
		return 0;
	}
}

static u8 address_encoding(const Dwarf_CIE *cie, const struct elf_file *file)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		u8 encoding = strchr("RPL", *letter) ? cursor_u8(&data) : 0;

		if (*letter == 'R')
			return data.overrun ? DW_EH_PE_omit : encoding;
		if (*letter == 'P')
			take_encoded(&data, encoding, file);
	}
	return DW_EH_PE_absptr;
}

void frame_ranges_add(const struct elf_file *file, struct symtab *ranges)
{
	struct section section;
	Elf_Data *data = elf_file_section_named(file, ".eh_frame", &section) ? elf_getdata(section.scn, NULL) : NULL;
	bool foreign = elf_file_is_foreign(file);
	AUTO_TABLE TABLE(struct {
		Dwarf_Off key;
		u8 encoding;
	}) cies = {0};
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0, next;
	     data && data->d_buf && dwarf_next_cfi(file->header.e_ident, data, true, offset, &next, &entry) == 0;
	     offset = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			table_get(&cies, offset)->encoding = address_encoding(&entry.cie, file);
			continue;
		}

		__auto_type cie = table_find(&cies, entry.fde.CIE_pointer);
		struct cursor fields = {entry.fde.start, (size_t)(entry.fde.end - entry.fde.start), foreign, false};
		u8 encoding = cie ? cie->encoding : DW_EH_PE_omit;
		u64 start = take_encoded(&fields, encoding, file), size = take_encoded(&fields, encoding, file);

		if ((encoding & 0x70) == DW_EH_PE_pcrel)
			start += section.header.sh_addr + (u64)(entry.fde.start - (const u8 *)data->d_buf);
		if (!fields.overrun && size)
			symtab_add(ranges, "", start, size, false, BINDING_LOCAL);
	}
}
