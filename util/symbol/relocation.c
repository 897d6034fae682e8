#include "symbol/relocation.h"

#include "base/sort.h"
#include "symbol/elf-symbols.h"

typedef void relocation_taker(void *context, const struct relocation *relocation);

static void walk_table(const struct elf_file *file, const struct section *table, relocation_taker *take, void *context)
{
	Elf_Data *data = elf_getdata(table->scn, NULL);
	AUTO_VEC u64_vec addresses = {0};
	struct elf_symbols symbols;
	GElf_Rela entry;

	if (!data || !elf_symbols_open(file, elf_getscn(file->elf, table->header.sh_link), &symbols))
		return;
	vec_push(&addresses, 0);
	elf_file_each_section (section, file)
		vec_push(&addresses, section.header.sh_addr);
	for (int i = 0; gelf_getrela(data, i, &entry); i++) {
		GElf_Sym symbol = {0};
		u32 section = 0;
		const char *name = elf_symbols_get(&symbols, (int)GELF_R_SYM(entry.r_info), &symbol, &section);
		u64 value =
			(section < addresses.count ? addresses.at[section] : 0) + symbol.st_value + (u64)entry.r_addend;

		take(context, &(struct relocation){entry.r_offset, (u32)GELF_R_TYPE(entry.r_info), value,
						   section ? NULL : name});
	}
}

static void walk(const struct elf_file *file, const struct section *section, relocation_taker *take, void *context)
{
	/* vmlinux keeps its relocations, though they have been applied. */
	if (file->header.e_type != ET_REL)
		return;
	elf_file_each_section (table, file)
		if (table.header.sh_type == SHT_RELA && table.header.sh_info == elf_ndxscn(section->scn))
			walk_table(file, &table, take, context);
}

static void collect(void *relocations, const struct relocation *relocation)
{
	vec_push((relocation_vec *)relocations, *relocation);
}

void relocations_of(const struct elf_file *file, const struct section *section, relocation_vec *relocations)
{
	walk(file, section, collect, relocations);
	vec_sort_by_key(relocations);
}

struct patching {
	u16 machine;
	u8 *bytes;
	size_t size;
};

static void patch(void *context, const struct relocation *relocation)
{
	const struct patching *patching = context;
	bool x86 = patching->machine == EM_X86_64, arm64 = patching->machine == EM_AARCH64;
	u32 type = relocation->type;

	if (((x86 && type == R_X86_64_64) || (arm64 && type == R_AARCH64_ABS64)) &&
	    range_end(relocation->offset, sizeof(u64)) <= patching->size)
		*(loose_u64 *)(patching->bytes + relocation->offset) = relocation->value;
	else if (((x86 && type == R_X86_64_32) || (arm64 && type == R_AARCH64_ABS32)) &&
		 range_end(relocation->offset, sizeof(u32)) <= patching->size)
		*(loose_u32 *)(patching->bytes + relocation->offset) = (u32)relocation->value;
}

void relocations_apply(const struct elf_file *file, const struct section *section, u8 *bytes, size_t size)
{
	walk(file, section, patch, &(struct patching){file->header.e_machine, bytes, size});
}
