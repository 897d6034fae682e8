#include "probe/statements.h"

#include "base/error.h"
#include "base/text.h"

static bool unit_names_file(struct lines *lines, struct unit *unit, const char *name, struct stretch *stretch,
			    struct interner *paths)
{
	Dwarf_Files *files;
	size_t count = 0;
	bool found = false;

	if (!lines_file(lines, &unit->root, 1) && !lines_file(lines, &unit->root, 0))
		return false;
	dwarf_getsrcfiles(&unit->root, &files, &count);
	for (size_t i = 0; i < count; i++) {
		const struct source_file *file = lines_file(lines, &unit->root, i);

		if (file && path_is_called(file->path, name)) {
			intern(paths, file->path, strlen(file->path));
			stretch->file = file;
			found = true;
		}
	}
	return found;
}

static int find_file(struct subject *subject, const char *name, struct stretch *stretch)
{
	struct lines *lines = subject_lines(subject);
	AUTO_INTERNER paths = {0};
	AUTO_BUFFER list = {0};

	/* The kernel has too many line tables to read them all if a unit is called so. */
	for (int by_name = subject->dso->kind == DSO_KERNEL; by_name >= 0 && !stretch->file; by_name--)
		vec_each (unit, &lines->units)
			if (lines_read_unit(lines, unit) &&
			    (!by_name || path_is_called(dwarf_diename(&unit->root) ?: "", name)) &&
			    unit_names_file(lines, unit, name, stretch, &paths))
				vec_push(&stretch->units, unit);
	if (!stretch->file)
		return error("%s has no code from a file called %s", subject->name, name);
	vec_each (path, &paths.items)
		buffer_add_format(&list, "\n  %s", (const char *)path->bytes);
	if (paths.items.count > 1)
		return error("%s has several files called %s; give more of the path of one of these:%s", subject->name,
			     name, buffer_string(&list));
	return 0;
}

int stretch_find(struct subject *subject, const struct probe_point *point, struct stretch *stretch)
{
	*stretch = (struct stretch){0};
	if (!subject_lines(subject))
		return error("cannot find the lines of %s: %s", point->text, subject_lacks_lines(subject));
	if (!point->function)
		return find_file(subject, point->file, stretch);

	int status = sites_of_function(subject, point, false, &stretch->copies);

	for (size_t i = 0; !status && i < stretch->copies.count; i++) {
		struct scope *scope = stretch->copies.at[i].scope;
		struct source_place place = scope_declaration(subject, scope).place;
		size_t known = 0;

		if (!place.file)
			return error("%s has no source lines; build its file with -g", point->function);
		if (i && (!same_file(place.file, stretch->file) || place.line != stretch->first_line))
			return error("'%s' is at both %s:%u and %s:%u; name one, as FUNCTION@FILE", point->function,
				     stretch->file->path, stretch->first_line, place.file->path, place.line);
		stretch->file = place.file;
		stretch->first_line = place.line;
		while (known < stretch->units.count && stretch->units.at[known] != scope->unit)
			known++;
		if (known == stretch->units.count)
			vec_push(&stretch->units, scope->unit);
	}
	return status;
}

void stretch_release(struct stretch *stretch)
{
	vec_release(&stretch->units);
	vec_release(&stretch->copies);
}

/* Those of the stretch's file, in code that is still there. */
static void add_rows(struct subject *subject, const struct stretch *stretch, struct unit *unit, line_row_vec *rows)
{
	size_t kept = 0;

	rows->count = 0;
	lines_add_rows(subject->dso->lines, unit, rows);
	vec_each (row, rows)
		if (same_file(row->place.file, stretch->file) && row->place.line &&
		    row->place.line >= stretch->first_line && lines_unit_at(subject->dso->lines, row->address) == unit)
			rows->at[kept++] = *row;
	rows->count = kept;
}

static bool is_in_a_copy(const struct stretch *stretch, u64 address)
{
	vec_each (copy, &stretch->copies)
		if (dwarf_haspc(&copy->scope->entry, address) == 1)
			return true;
	return false;
}

static bool is_in_stretch(struct subject *subject, const struct stretch *stretch, struct scope *scope)
{
	return !stretch->first_line || scope_declaration(subject, scope).place.line == stretch->first_line;
}

void stretch_mark_lines(struct subject *subject, const struct stretch *stretch, int_vec *marks)
{
	enum { MOST_LINES = 1 << 24 };
	AUTO_VEC line_row_vec rows = {0};

	vec_each (unit, &stretch->units) {
		add_rows(subject, stretch, *unit, &rows);
		vec_each (row, &rows) {
			u32 line = row->place.line;

			if (line >= MOST_LINES || (line < marks->count && marks->at[line]) ||
			    (stretch->first_line && !is_in_a_copy(stretch, row->address) && !row->starts_statement) ||
			    (stretch->first_line &&
			     !is_in_stretch(subject, stretch, scope_at(subject, row->address, &row->place))))
				continue;
			vec_grow_zeroed(marks, line + 1);
			marks->at[line] = row->starts_statement;
		}
	}
}

/* Only then does a row mark where a statement begins, once for each time that the optimiser has copied it. */
static bool marks_every_statement(struct subject *subject, struct unit *unit)
{
	const char *producer = unit_producer(subject, unit), *level = NULL;

	for (const char *at = producer; (at = strstr(at, " -O")); at++)
		level = at + strlen(" -O");
	return starts_with(producer, "GNU ") && level && *level != '0';
}

static const void *copy_of(struct scope *scope)
{
	return scope ? scope_function(scope)->entry.addr : NULL;
}

/* Whether the statement before the row in its function is on another line. A macro makes many on one. */
static bool comes_from_another_line(const line_row_vec *rows, const struct line_row *row, u32 first_line)
{
	for (const struct line_row *before = row; before-- > rows->at;)
		if (before->starts_statement && before->place.line >= first_line)
			return before->place.line != row->place.line;
	return true;
}

static void add_sites_in(struct subject *subject, const struct stretch *stretch, struct unit *unit, u32 line,
			 site_vec *sites)
{
	AUTO_VEC line_row_vec rows = {0};
	AUTO_TABLE TABLE(struct {
		const void *key;
		u32 column;
	}) copies = {0};
	bool precise = marks_every_statement(subject, unit);

	add_rows(subject, stretch, unit, &rows);
	vec_each (row, &rows) {
		if (row->place.line != line || !row->starts_statement || !subject_keeps_code(subject, row->address))
			continue;

		struct scope *scope = scope_at(subject, row->address, &row->place);
		struct declaration function = scope_declaration(subject, scope);
		const __typeof__(*copies.at) *seen = table_find(&copies, copy_of(scope));

		if (!is_in_stretch(subject, stretch, scope) ||
		    (sites->count && vec_last(sites)->address == row->address) ||
		    (seen && !(precise && seen->column == row->column &&
			       comes_from_another_line(&rows, row, function.place.line))))
			continue;
		table_get(&copies, copy_of(scope))->column = row->column;
		vec_push(sites, {row->address,
				 stretch->copies.count ? stretch->copies.at->name :
				 function.name	       ?:
							 "line",
				 .scope = scope, .line = line, .view = row->view});
	}
}

int sites_of_line(struct subject *subject, const struct probe_point *point, site_vec *sites)
{
	AUTO(stretch_release) struct stretch stretch = {0};
	AUTO_VEC int_vec marks = {0};
	int status = stretch_find(subject, point, &stretch);
	u32 line = stretch.first_line + point->line, next = line;

	if (status)
		return status;
	vec_each (unit, &stretch.units)
		add_sites_in(subject, &stretch, *unit, line, sites);
	vec_sort_by_key(sites);
	if (sites->count)
		return 0;
	stretch_mark_lines(subject, &stretch, &marks);
	while (++next < marks.count && !marks.at[next])
		;
	return error("no code starts at %s; %s-L shows the lines that can be probed", point->text,
		     next < marks.count ? arena_format(&subject->arena, "the next line with some is %u, and ",
						       next - stretch.first_line) :
					  "");
}

u64 function_prologue_end(struct subject *subject, struct scope *function, u64 start)
{
	const struct symtab_entry *symbol = symtab_find(&subject->functions, start);
	AUTO_VEC line_row_vec rows = {0};
	const struct line_row *opening = NULL;
	u64 end = UINT64_MAX;

	lines_add_rows(subject->dso->lines, function->unit, &rows);
	vec_each (row, &rows) {
		if (!symbol || row->address - start >= symbol->size)
			continue;
		if (row->ends_prologue)
			return row->address;
		/* gcc marks no end, but puts all of the prologue at the opening brace, however it mixes it with the
		 * rest. */
		opening = opening ?: row;
		if (row->place.line == opening->place.line && row->column == opening->column)
			end = UINT64_MAX;
		else if (end == UINT64_MAX)
			end = row->address;
	}
	return end;
}
