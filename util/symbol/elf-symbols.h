/* Reads ELF symbol tables. Names point into the file, which must outlive the symtab. */
#pragma once

#include "symbol/elf-file.h"
#include "symbol/symtab.h"

/* One .symtab or .dynsym with its strings. */
struct elf_symbols {
	Elf_Data *data;
	Elf_Data *extended_indexes;
	const char *strings;
	size_t strings_size;
	int count;
};

/* False when the section is no readable symbol table. */
bool elf_symbols_open(const struct elf_file *file, Elf_Scn *section, struct elf_symbols *symbols);
/* The same for the table of type SHT_SYMTAB or SHT_DYNSYM. */
bool elf_symbols_open_table(const struct elf_file *file, u32 table_type, struct elf_symbols *symbols);
/* The symbol's name, or NULL. `section_index` may be NULL. */
const char *elf_symbols_get(const struct elf_symbols *symbols, int index, GElf_Sym *symbol, u32 *section_index);

/* `file` may be NULL. */
bool elf_has_symtab(const struct elf_file *file);
/* By .symtab, whatever its kind and size; or 0. */
u64 elf_symbol_address(const struct elf_file *file, const char *name);

enum symbol_class { SYMBOLS_OF_CODE, SYMBOLS_OF_DATA };

/* Adds the table of type SHT_SYMTAB or SHT_DYNSYM. False when the file has none. */
bool elf_symbols_add(const struct elf_file *file, u32 table_type, enum symbol_class class, struct symtab *symtab);

/* The compressed ELF image in .gnu_debugdata (MiniDebugInfo), or NULL. */
struct elf_file *elf_minidebug_open(const struct elf_file *file);
