#include "symbol/elf-symbols.h"

#include "base/compress.h"
#include "base/text.h"

#define MAX_MINIDEBUG_SIZE (512 * MIB)

bool elf_symbols_open(const struct elf_file *file, Elf_Scn *section, struct elf_symbols *symbols)
{
	GElf_Shdr header;

	*symbols = (struct elf_symbols){0};
	if (!gelf_getshdr(section, &header))
		return false;

	Elf_Data *strings = elf_getdata(elf_getscn(file->elf, header.sh_link), NULL);
	const char *end = strings && strings->d_buf ? memrchr(strings->d_buf, '\0', strings->d_size) : NULL;

	symbols->data = elf_getdata(section, NULL);
	if (!symbols->data || !symbols->data->d_buf || symbols->data->d_type != ELF_T_SYM || !end)
		return false;
	symbols->strings = strings->d_buf;
	symbols->strings_size = (size_t)(end + 1 - symbols->strings);
	symbols->count = (int)MIN(symbols->data->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT), INT32_MAX);
	elf_file_each_section (indexes, file)
		if (indexes.header.sh_type == SHT_SYMTAB_SHNDX && indexes.header.sh_link == elf_ndxscn(section))
			symbols->extended_indexes = elf_getdata(indexes.scn, NULL);
	return true;
}

bool elf_symbols_open_table(const struct elf_file *file, u32 table_type, struct elf_symbols *symbols)
{
	struct section table;

	return elf_file_section_of_type(file, table_type, &table) && elf_symbols_open(file, table.scn, symbols);
}

bool elf_has_symtab(const struct elf_file *file)
{
	struct section section;

	return file && elf_file_section_of_type(file, SHT_SYMTAB, &section);
}

const char *elf_symbols_get(const struct elf_symbols *symbols, int index, GElf_Sym *symbol, u32 *section_index)
{
	u32 extended = 0;

	if (index < 0 || index >= symbols->count ||
	    !gelf_getsymshndx(symbols->data, symbols->extended_indexes, index, symbol, &extended))
		return NULL;
	if (section_index)
		*section_index = symbol->st_shndx == SHN_XINDEX	  ? extended :
				 symbol->st_shndx < SHN_LORESERVE ? symbol->st_shndx :
								    SHN_UNDEF;
	return symbol->st_name && symbol->st_name < symbols->strings_size ? symbols->strings + symbol->st_name : NULL;
}

u64 elf_symbol_address(const struct elf_file *file, const char *name)
{
	struct elf_symbols symbols;
	GElf_Sym symbol;

	if (!elf_symbols_open_table(file, SHT_SYMTAB, &symbols))
		return 0;
	for (int i = symbols.count; i-- > 1;)
		if (string_equal(elf_symbols_get(&symbols, i, &symbol, NULL) ?: "", name))
			return symbol.st_value;
	return 0;
}

/* Assemblers mark code and data with "$x" and "$d", and may keep their ".L" labels. */
static bool is_marker(const char *name)
{
	return name[0] == '$' || starts_with(name, ".L") || starts_with(name, ".annobin");
}

static enum binding binding_of(const GElf_Sym *symbol)
{
	int binding = GELF_ST_BIND(symbol->st_info);

	return binding == STB_LOCAL ? BINDING_LOCAL : binding == STB_WEAK ? BINDING_WEAK : BINDING_GLOBAL;
}

bool elf_symbols_add(const struct elf_file *file, u32 table_type, enum symbol_class class, struct symtab *symtab)
{
	AUTO_VEC VEC(struct { u64 start, end; }) sections = {0}; /* empty for those of the other class */
	struct elf_symbols symbols;

	if (!elf_symbols_open_table(file, table_type, &symbols))
		return false;
	vec_push(&sections, {0, 0});
	elf_file_each_section (section, file) {
		u64 flags = section.header.sh_flags;
		bool wanted = flags & SHF_ALLOC && !(flags & SHF_TLS) &&
			      !(flags & SHF_EXECINSTR) == (class == SYMBOLS_OF_DATA);

		vec_push(&sections, {section.header.sh_addr,
				     wanted ? range_end(section.header.sh_addr, section.header.sh_size) : 0});
	}
	vec_reserve(&symtab->entries, symtab->entries.count + (size_t)symbols.count);
	for (int i = 1; i < symbols.count; i++) {
		GElf_Sym symbol;
		u32 section;
		const char *name = elf_symbols_get(&symbols, i, &symbol, &section);

		if (!name || section >= sections.count)
			continue;
		if (file->header.e_type == ET_REL)
			symbol.st_value += sections.at[section].start;
		if (symbol.st_value >= sections.at[section].end)
			continue;

		int type = GELF_ST_TYPE(symbol.st_info);
		bool sizeless = !symbol.st_size;

		if (type == STT_SECTION || (type == STT_NOTYPE && is_marker(name)) ||
		    (sizeless && class == SYMBOLS_OF_DATA))
			continue;
		if (file->header.e_machine == EM_ARM && type == STT_FUNC)
			symbol.st_value &= ~BIT(0); /* the Thumb bit */
		symtab_add(symtab, name, symbol.st_value,
			   sizeless ? sections.at[section].end - symbol.st_value : symbol.st_size, sizeless,
			   binding_of(&symbol));
	}
	return true;
}

struct elf_file *elf_minidebug_open(const struct elf_file *file)
{
	struct section section;
	Elf_Data *data =
		elf_file_section_named(file, ".gnu_debugdata", &section) ? elf_getdata(section.scn, NULL) : NULL;
	struct buffer image = {0};

	if (data && decompress_file(&image, data->d_buf, data->d_size, MAX_MINIDEBUG_SIZE))
		return elf_file_from_memory(image.at, image.size, file->path);
	buffer_release(&image);
	return NULL;
}
