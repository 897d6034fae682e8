#include "symbol/units.h"

#include "base/cursor.h"
#include "base/file.h"
#include "symbol/details.h"
#include "symbol/jit-code.h"

#include <dwarf.h>

/* The bytes of a unit's line table. libdw decodes them, but says neither where its sequences are nor its sums. */
struct line_table {
	u8 *header, *program;
	size_t header_size, program_size;
};

static struct line_table line_table_of(const struct lines *lines, Dwarf_Die *root)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	struct cursor table = lines_section(lines, ".debug_line");

	if (dwarf_cu_getdwarf(root->cu) != lines->info.main.dwarf ||
	    dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset))
		return (struct line_table){0};
	cursor_take(&table, offset);

	u64 size = cursor_u32(&table);
	bool wide = size == UINT32_MAX;

	size = wide ? cursor_u64(&table) : size;
	table.left = MIN(table.left, size);
	cursor_take(&table, cursor_u16(&table) >= 5 ? 2 : 0);
	size = wide ? cursor_u64(&table) : cursor_u32(&table);

	const u8 *header = cursor_take(&table, size);

	return header ? (struct line_table){(u8 *)header, (u8 *)table.at, size, table.left} : (struct line_table){0};
}

/*
 * The linker leaves the rows of a discarded function at address 0, from where they can reach into real code; and
 * libdw sorts the rows of all sequences together. So such sequences are moved far away before libdw reads them.
 */
static void move_discarded_sequences(const struct lines *lines, Dwarf_Die *root)
{
	struct line_table table = line_table_of(lines, root);
	u8 address_size = lines->info.main.file->header.e_ident[EI_CLASS] == ELFCLASS64 ? sizeof(u64) : sizeof(u32);
	const u8 set_address_0[3 + sizeof(u64)] = {0, (u8)(1 + address_size), DW_LNE_set_address};

	if (!table.program || !lines->info.code_start)
		return;
	for (u8 *at = table.program, *end = at + table.program_size;
	     (at = memmem(at, (size_t)(end - at), set_address_0, 3U + address_size));) {
		at += 3 + address_size;
		at[-1] = 0xf0;
	}
}

static void find_checksums(const struct lines *lines, Dwarf_Die *root, struct source_file *file)
{
	static const u8 column[] = {DW_LNCT_MD5, DW_FORM_data16}, blank[16] = {0};
	struct line_table table = line_table_of(lines, root);

	/* The column follows that of the folder's number. The GNU assembler writes zeros for the files it has no sum
	 * of. */
	for (size_t i = 2; i + sizeof(column) < table.header_size && !file->checksums; i++)
		if (table.header[i - 2] == DW_LNCT_directory_index &&
		    memcmp(table.header + i, column, sizeof(column)) == 0)
			file->checksums = table.header + i;
	file->checksums_size = file->checksums ? (size_t)(table.program - file->checksums) : 0;
	if (file->checksums && memmem(file->checksums, file->checksums_size, blank, sizeof(blank)))
		file->checksums = NULL;
}

static const struct source_file *file_named(struct lines *lines, Dwarf_Die *root, const char *name)
{
	struct source_file **file = name ? &table_get(&lines->files, name)->file : NULL;
	Dwarf_Attribute attribute;

	if (!file || *file)
		return file ? *file : NULL;

	const char *folder = name[0] == '/' ? NULL : dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute));

	/* libdw has put the compiler's folder first if the file is right in it, which shows only if that is relative.
	 */
	if (folder && strncmp(name, folder, strlen(folder)) == 0 && name[strlen(folder)] == '/')
		folder = NULL;
	*file = ARENA_NEW(&lines->arena, struct source_file);
	(*file)->given_path = folder ? arena_format(&lines->arena, "%s/%s", folder, name) : name;
	(*file)->path = path_simplify(arena_strdup(&lines->arena, (*file)->given_path));
	find_checksums(lines, root, *file);
	return *file;
}

static void prepare_table(struct lines *lines, Dwarf_Die *root)
{
	struct unit *unit = dwarf_cu_getdwarf(root->cu) == lines->info.main.dwarf ?
				    table_find(&lines->dso->lines->units, dwarf_dieoffset(root)) :
				    NULL;

	if (unit && !unit->lines_mended)
		move_discarded_sequences(lines, root);
	if (unit)
		unit->lines_mended = true;
}

const struct source_file *lines_file(struct lines *lines, Dwarf_Die *root, Dwarf_Word number)
{
	Dwarf_Files *files;
	size_t count;

	prepare_table(lines, root);
	return dwarf_getsrcfiles(root, &files, &count) ?
		       NULL :
		       file_named(lines, root, dwarf_filesrc(files, number, NULL, NULL));
}

void lines_add_rows(struct lines *lines, struct unit *unit, line_row_vec *rows)
{
	Dwarf_Lines *table;
	size_t count = 0;

	prepare_table(lines, &unit->root);
	if (dwarf_getsrclines(&unit->root, &table, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(table, i);
		struct line_row row = {0};
		int number = 0, column = 0;
		bool ends = true;

		if (dwarf_lineendsequence(line, &ends) || ends || dwarf_lineaddr(line, &row.address))
			continue;
		dwarf_lineno(line, &number);
		dwarf_linecol(line, &column);
		dwarf_linebeginstatement(line, &row.starts_statement);
		dwarf_lineprologueend(line, &row.ends_prologue);
		row.place.file = file_named(lines, &unit->root, dwarf_linesrc(line, NULL, NULL));
		row.place.line = (u32)number;
		row.column = (u32)column;
		row.view = rows->count && vec_last(rows)->address == row.address ? vec_last(rows)->view + 1 : 0;
		vec_push(rows, row);
	}
}

struct source_place generated_line_at(struct dso *dso, u64 address, bool first)
{
	u64 start = 0;
	const struct jit_function *function = jit_code_function_at(dso, address, &start);
	struct source_place place = {0};

	for (size_t i = 0; function && i < function->line_count; i++) {
		const struct jit_line *line = &function->lines[i];

		if (!i ||
		    (first ? line->file == place.file && line->line < place.line : line->offset <= address - start))
			place = (struct source_place){line->file, line->line};
	}
	return place;
}

struct source_place dso_line_at(struct dso *dso, u64 address)
{
	const struct kept_row *kept = details_row_at(dso, address);

	if (kept)
		return kept->place;
	if (dso->jit)
		return generated_line_at(dso, address, false);

	struct unit *unit = dso_unit_at(dso, &address);
	struct lines *lines = unit ? unit->lines : NULL;
	int number = 0;

	if (!unit)
		return (struct source_place){0};
	if (!unit->lines_mended)
		prepare_table(lines, &unit->root);
	inlines_read_call_sites(lines, unit, address);

	Dwarf_Line *row = dwarf_getsrc_die(&unit->root, address);

	if (!row || dwarf_lineno(row, &number))
		return (struct source_place){0};
	return (struct source_place){file_named(lines, &unit->root, dwarf_linesrc(row, NULL, NULL)), (u32)number};
}

void add_place_without_line(struct buffer *text, const struct dso *dso, struct symbol *symbol, u64 address)
{
	if (symbol && symbol->size && !symbol->unnamed)
		buffer_add_format(text, "%s+%" PRIu64, symbol_name(symbol), address - symbol->start);
	else if (symbol && dso->kind == DSO_UNKNOWN) /* a mark, such as [blocked] */
		buffer_add_string(text, symbol_name(symbol));
	else
		buffer_add_format(text, "%s[%" PRIx64 "]", dso->short_name, address);
}
