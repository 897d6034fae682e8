#include "symbol/details.h"

#include "base/compress.h"
#include "base/sort.h"
#include "symbol/disassembler.h"

/* A line this far from the function's first belongs to something that it includes, not to its own text. */
enum { LONGEST_FUNCTION = 100000 };
enum { COMPRESSION_LEVEL = 6 };

struct listed_file {
	const struct source_file *file;
	u64_vec lines; /* whose text is wanted */
};

struct writer {
	const struct details_request *request;
	struct dso *dso;
	struct interner paths;
	VEC(struct listed_file) files;
	TABLE(struct {
		const struct source_file *key; /* each unit has its own for one path */
		u32 number;		       /* its index in `files` plus one */
	}) numbers;
	TABLE(struct { const struct inlined_call *key; }) calls;
	struct buffer call_bytes, function_bytes;
	size_t function_count;
};

static struct listed_file *listed(struct writer *writer, const struct source_file *file)
{
	u32 *number = &table_get(&writer->numbers, file)->number;

	if (!*number)
		*number = 1 + intern(&writer->paths, file->path, strlen(file->path));
	if (*number > writer->files.count)
		vec_push(&writer->files, {file});
	return &writer->files.at[*number - 1];
}

static void add_place(struct writer *writer, struct buffer *out, struct source_place place)
{
	const struct listed_file *file = place.file ? listed(writer, place.file) : NULL;

	buffer_add_varint(out, file ? (u64)(file - writer->files.at) + 1 : 0);
	buffer_add_varint(out, place.line);
}

static void want_text(struct writer *writer, struct source_place place)
{
	struct listed_file *file = place.file && place.line ? listed(writer, place.file) : NULL;

	if (file && (!file->lines.count || *vec_last(&file->lines) != place.line))
		vec_push(&file->lines, place.line);
}

static void add_declaration(struct writer *writer, struct buffer *out, struct declaration declaration)
{
	struct sources *sources = writer->request->sources;

	buffer_add_terminated(out, declaration.name ? declaration.name : "");
	add_place(writer, out, declaration.place);
	if (sources && declaration.place.file)
		source_check_declaration(sources_get(sources, writer->dso, declaration.place.file), &declaration);
}

/* The call's index plus one, or 0 for none. Those that it is inside come before it. */
static u64 call_reference(struct writer *writer, const struct inlined_call *call, u64 address)
{
	__auto_type known = call ? table_find(&writer->calls, call) : NULL;

	if (!call || known)
		return known ? table_id(&writer->calls, known) + 1 : 0;

	u64 outer = call_reference(writer, call->outer, address);

	buffer_add_terminated(&writer->call_bytes, call->function->linkage_name);
	add_place(writer, &writer->call_bytes, call->call_site);
	add_declaration(writer, &writer->call_bytes, dso_declaration_at(writer->dso, address, call));
	buffer_add_varint(&writer->call_bytes, outer);
	table_get(&writer->calls, call);
	return writer->calls.count;
}

static void add_targets(struct buffer *out, const struct code *code, const instruction_vec *instructions)
{
	u64 last = code->shown_start, count = 0;

	/* A jump within the function needs no entry. */
#define NEEDS_ENTRY(instruction) ((instruction)->refers && (instruction)->target.function != code->symbol)
	vec_each (instruction, instructions)
		count += NEEDS_ENTRY(instruction);
	buffer_add_varint(out, count);
	vec_each (instruction, instructions) {
		if (!NEEDS_ENTRY(instruction))
			continue;
		buffer_add_varint(out, instruction->shown_address - last);
		buffer_add_terminated(out, instruction->target.name ? instruction->target.name : "");
		buffer_add_varint(out, instruction->target.offset);
		buffer_add_char(out, instruction->target.elsewhere ? 1 : 0);
		buffer_add_signed_varint(out, instruction->target.shown_address - code->shown_start);
		last = instruction->shown_address;
	}
}

/* Gives the addresses at which the line can change. False if there is no code. */
static bool add_code(struct buffer *out, struct symbol *symbol, u64_vec *addresses, const char **no_code)
{
	AUTO(code_release) struct code code;
	AUTO_VEC instruction_vec instructions = {0};
	const char *problem = code_read(&code, symbol);

	if (problem) {
		*no_code = problem;
		return false;
	}
	disassemble(&code, &(struct disassembler_options){0}, NULL, &instructions);
	buffer_add_varint(out, code.bytes.size);
	buffer_add(out, code.bytes.at, code.bytes.size);
	buffer_add_varint(out, code.machine);
	buffer_add_varint(out, code.shown_start);
	buffer_add_terminated(out, code.section);
	add_targets(out, &code, &instructions);
	vec_each (instruction, &instructions)
		vec_push(addresses, symbol->start + instruction->shown_address - code.shown_start);
	for (u64 offset = 0; !instructions.count && offset < code.bytes.size; offset++)
		vec_push(addresses, symbol->start + offset);
	vec_push(addresses, symbol->start + code.bytes.size);
	return true;
}

struct rows {
	struct buffer bytes;
	u64 count, address;
	struct kept_row last;
};

static void add_row(struct writer *writer, struct rows *rows, u64 address, bool kept)
{
	static const struct kept_function some_function;
	struct kept_row row = {.function = kept ? &some_function : NULL};

	row.inlined = kept ? dso_inlined_at(writer->dso, address) : NULL;
	row.place = kept ? dso_line_at(writer->dso, address) : row.place;
	if (rows->count && row.function == rows->last.function && row.inlined == rows->last.inlined &&
	    row.place.file == rows->last.place.file && row.place.line == rows->last.place.line)
		return;
	buffer_add_varint(&rows->bytes, address - rows->address);
	buffer_add_char(&rows->bytes, kept ? 1 : 0);
	add_place(writer, &rows->bytes, row.place);
	buffer_add_varint(&rows->bytes, call_reference(writer, row.inlined, address));
	*rows = (struct rows){rows->bytes, rows->count + 1, address, row};
}

/* A function's own text whole, from its declaration to its closing brace; of what it inlines, the lines that have code.
 */
static void add_whole_rows(struct writer *writer, struct rows *rows, const u64_vec *addresses,
			   struct source_place declared)
{
	u32 last = declared.line;

	vec_each (address, addresses) {
		add_row(writer, rows, *address, address != vec_last(addresses));

		struct source_place place = rows->last.place;

		want_text(writer, place);
		place = outermost_place(rows->last.inlined, place);
		if (place.file && declared.file &&
		    listed(writer, place.file)->file == listed(writer, declared.file)->file &&
		    place.line - declared.line < LONGEST_FUNCTION)
			last = MAX(last, place.line);
	}
	for (u64 line = declared.line; line && line <= last; line++)
		want_text(writer, (struct source_place){declared.file, (u32)line});

	const char *next =
		declared.file && writer->request->sources ?
			source_line(sources_get(writer->request->sources, writer->dso, declared.file), last + 1) :
			NULL;

	if (next && next[0] == '}')
		want_text(writer, (struct source_place){declared.file, last + 1});
}

static void add_function(struct writer *writer, const struct wanted_function *function)
{
	struct symbol *symbol = function->symbol;
	struct declaration declaration = dso_declaration_at(writer->dso, symbol->start, NULL);
	struct buffer *out = &writer->function_bytes;
	struct rows rows = {.address = symbol->start};
	AUTO_VEC u64_vec addresses = {0};
	AUTO_BUFFER code = {0};
	bool has_code = function->whole && add_code(&code, symbol, &addresses, writer->request->no_code);

	if (!has_code && !dso_has_lines(writer->dso))
		return;
	if (has_code)
		add_whole_rows(writer, &rows, &addresses, declaration.place);
	for (size_t i = 0; !has_code && i < function->addresses.count; i++) {
		const u64 *address = &function->addresses.at[i];

		add_row(writer, &rows, *address, true);
		if (address == vec_last(&function->addresses) || address[1] > *address + 1)
			add_row(writer, &rows, *address + 1, false);
	}
	buffer_add_varint(out, symbol->start);
	buffer_add_varint(out, has_code ? *vec_last(&addresses) - symbol->start : symbol->size);
	add_declaration(writer, out, declaration);
	buffer_add(out, has_code ? code.at : "", has_code ? code.size : 1);
	buffer_add_varint(out, rows.count);
	buffer_add(out, rows.bytes.at, rows.bytes.size);
	buffer_release(&rows.bytes);
	writer->function_count++;
}

static void add_file(const struct writer *writer, struct buffer *out, struct listed_file *file)
{
	const struct source_text *text =
		writer->request->sources ? sources_get(writer->request->sources, writer->dso, file->file) : NULL;
	bool summed = text && text->state == SOURCE_SOUND && file->file->checksums && !file->file->kept_count;
	u64 last = 0, count = 0;
	AUTO_BUFFER lines = {0};

	vec_sort_by_key(&file->lines);
	vec_each (number, &file->lines) {
		const char *line = text && *number != last ? source_line(text, (u32)*number) : NULL;

		if (line) {
			buffer_add_varint(&lines, *number - last);
			buffer_add_terminated(&lines, line);
			last = *number;
			count++;
		}
	}
	buffer_add_terminated(out, file->file->path);
	buffer_add_varint(out, summed ? sizeof(text->checksum) : 0);
	buffer_add(out, summed ? text->checksum : NULL, summed ? sizeof(text->checksum) : 0);
	buffer_add_char(out, text && text->state == SOURCE_NEWER ? 1 : 0);
	buffer_add_varint(out, count);
	buffer_add(out, lines.at, lines.size);
	if (count)
		vec_push(writer->request->included, text->found_path);
}

static void pack(struct writer *writer, struct buffer *packed)
{
	AUTO_BUFFER out = {0};

	buffer_add_varint(&out, source_build_time(writer->dso, writer->files.count ? writer->files.at[0].file : NULL));
	buffer_add_varint(&out, writer->files.count);
	vec_each (file, &writer->files)
		add_file(writer, &out, file);
	buffer_add_varint(&out, writer->calls.count);
	buffer_add(&out, writer->call_bytes.at, writer->call_bytes.size);
	buffer_add_varint(&out, writer->function_count);
	buffer_add(&out, writer->function_bytes.at, writer->function_bytes.size);
	compress_zstd(packed, out.at, out.size, COMPRESSION_LEVEL);
}

static void read_lines_ahead(const struct details_request *request)
{
	AUTO_VEC u64_vec addresses = {0};

	for (size_t i = 0; i < request->count; i++)
		vec_append(&addresses, request->functions[i].addresses.at, request->functions[i].addresses.count);
	dso_read_lines_ahead(request->functions[0].symbol->dso, &addresses, WITH_INLINED | WITH_LINES);
}

void details_write(struct buffer *packed, const struct details_request *request)
{
	struct writer writer = {request, request->functions[0].symbol->dso};

	read_lines_ahead(request);
	for (size_t i = 0; i < request->count; i++)
		add_function(&writer, &request->functions[i]);
	if (writer.function_count)
		pack(&writer, packed);
	vec_each (file, &writer.files)
		vec_release(&file->lines);
	vec_release(&writer.files);
	interner_release(&writer.paths);
	table_release(&writer.numbers);
	table_release(&writer.calls);
	buffer_release(&writer.call_bytes);
	buffer_release(&writer.function_bytes);
}
