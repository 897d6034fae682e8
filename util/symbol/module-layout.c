#include "symbol/module-layout.h"

#include "base/intern.h"
#include "base/text.h"
#include "symbol/elf-symbols.h"
#include "symbol/kernel-symbols.h"

/* No section is at 0, which in DWARF means discarded. Those whose place is not known go where no sample can be. */
#define MODULE_START UINT64_C(0x10000000)
#define UNPLACED_START UINT64_C(0x50000000)
#define NOT_KNOWN UINT64_MAX

static u64 recorded_offset(const struct dso *dso, const char *name)
{
	vec_each (section, &dso->sections)
		if (string_equal(section->name, name))
			return section->offset;
	return NOT_KNOWN;
}

/* Finds each section by one of its functions, whose name must be unique in the kernel's list for the module. */
static void derive_offsets(struct dso *dso, const struct elf_file *file, u64_vec *offsets)
{
	u64 slide = 0;
	const struct symtab *listed = kernel_listed_functions(dso, &slide);
	AUTO_INTERNER names = {0};
	AUTO_VEC u64_vec starts = {0};
	struct elf_symbols symbols;

	if (!listed || !elf_symbols_open_table(file, SHT_SYMTAB, &symbols))
		return;
	vec_each (entry, &listed->entries) {
		u32 id = intern(&names, entry->name, strlen(entry->name));

		if (id >= starts.count)
			vec_push(&starts, entry->start + slide);
		else
			starts.at[id] = NOT_KNOWN;
	}
	for (int i = 1; i < symbols.count; i++) {
		GElf_Sym symbol;
		u32 section;
		const char *name = elf_symbols_get(&symbols, i, &symbol, &section);
		u32 id = name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC ? intern(&names, name, strlen(name)) :
									    UINT32_MAX;

		if (id < starts.count && starts.at[id] != NOT_KNOWN && section < offsets->count &&
		    offsets->at[section] == NOT_KNOWN)
			offsets->at[section] = starts.at[id] - symbol.st_value;
	}
}

/* Init code is freed after loading, and what is listed as its place may be another module's by now. */
static bool is_lasting_code(const struct section *section)
{
	return section->header.sh_flags & SHF_EXECINSTR && section->header.sh_size &&
	       !starts_with(section->name, ".init");
}

bool module_layout_apply(struct dso *dso, struct elf_file *file)
{
	AUTO_VEC u64_vec offsets = {0};
	u64 unplaced = UNPLACED_START;
	bool first = true;

	if (file->header.e_type != ET_REL)
		return false;
	vec_push(&offsets, NOT_KNOWN);
	elf_file_each_section (section, file)
		vec_push(&offsets, recorded_offset(dso, section.name));
	if (!dso->sections.count)
		derive_offsets(dso, file, &offsets);
	elf_file_each_section (section, file) {
		u64 offset = offsets.at[elf_ndxscn(section.scn)];

		/* The one thing that is sure without either: a module starts with its first code. */
		if (is_lasting_code(&section) && first && offset == NOT_KNOWN && string_equal(section.name, ".text"))
			offset = 0;
		first &= !is_lasting_code(&section);
		section.header.sh_addr = 0;
		if (is_lasting_code(&section) && offset < UNPLACED_START - MODULE_START) {
			section.header.sh_addr = MODULE_START + offset;
		} else if (section.header.sh_flags & SHF_ALLOC) {
			section.header.sh_addr = unplaced;
			unplaced += ALIGN_UP(section.header.sh_size + 1, 4 * KIB);
		}
		gelf_update_shdr(section.scn, &section.header);
	}
	dso->file_slide = 0 - MODULE_START;
	return true;
}
