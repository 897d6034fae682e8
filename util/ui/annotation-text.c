#include "ui/annotation-text.h"

#include "base/text.h"
#include "ui/report-text.h"

#include <stdio.h>

enum { MOST_CONTEXT_LINES = 5, BYTES_COLUMN = 24 };

#define NOTABLE_PERCENT 0.5

struct printer {
	struct output *output; /* NULL when there are `rows` */
	struct buffer *text;
	struct annotation *annotation;
	const struct annotation_text_options *options;
	annotation_row_vec *rows;
	struct file_labels files;
	int weight_width, address_width;
	VEC(bool) jumped_to; /* by offset, in the brief layout */
	/* What the last source line was, and the furthest one shown of the function's own. */
	struct source_place place;
	const struct inlined_call *inlined;
	u32 own_line;
};

static double share_of(const struct printer *printer, const struct weight *weights, u32 member)
{
	return percent_of(weights[member].period, printer->annotation->totals[member].period);
}

/* Blanks if there are no `weights`. */
static void add_margin(const struct printer *printer, const struct weight *weights)
{
	const struct annotation_text_options *options = printer->options;
	char cell[48];

	if (printer->rows) {
		vec_push(printer->rows, {printer->text->size, weights});
		return;
	}
	for (u32 member = 0; member < printer->annotation->view->members; member++) {
		bool counts = options->show_period || options->show_samples;

		buffer_add_repeated(printer->text, ' ', options->brief && member);
		if (options->brief && weights && !weights[member].samples) {
			buffer_add_repeated(printer->text, ' ', printer->weight_width);
			continue;
		}
		if (!weights || (!counts && !weights[member].period)) {
			buffer_add_repeated(printer->text, ' ', printer->weight_width - (weights ? 4 : 0));
			buffer_add_string(printer->text, weights ? "0.00" : "");
			continue;
		}
		if (counts)
			snprintf(cell, sizeof(cell), "%*" PRIu64, printer->weight_width,
				 options->show_period ? weights[member].period : weights[member].samples);
		else
			snprintf(cell, sizeof(cell), "%*.2f", printer->weight_width,
				 share_of(printer, weights, member));
		output_add_heat(printer->output, share_of(printer, weights, member), cell);
	}
	buffer_add_string(printer->text, options->brief ? "" : " :");
}

static void add_place(struct printer *printer, const struct source_file *file, u64 line)
{
	buffer_add_format(printer->text, "%s:%" PRIu64,
			  file_labels_get(&printer->files, file_labels_add(&printer->files, file->path)), line);
}

static void add_brief_heading(const struct printer *printer, const char *unit, struct weight total)
{
	const struct annotation *annotation = printer->annotation;

	report_text_add_samples(printer->text, annotation->view, total.samples);
	if (printer->options->frequency)
		buffer_add_format(printer->text, ", %" PRIu64 " Hz", printer->options->frequency);
	buffer_add_format(printer->text, ", Event count (approx.): %" PRIu64 ", [percent: local period]\n%s%s %s\n%s\n",
			  total.period, symbol_name(annotation->symbol),
			  strchr(symbol_name(annotation->symbol), '(') ? "" : "()", annotation->symbol->dso->long_name,
			  unit);
}

static void add_heading(const struct printer *printer, const char *what)
{
	const struct annotation *annotation = printer->annotation;
	const struct dso *dso = annotation->symbol->dso;
	const char *unit = printer->options->show_period  ? "Period" :
			   printer->options->show_samples ? "Samples" :
							    "Percent";
	size_t start = printer->text->size;
	struct weight total = {0};

	for (u32 member = 0; member < annotation->view->members; member++)
		weight_add(&total, annotation->totals[member]);
	if (printer->options->brief) {
		add_brief_heading(printer, unit, total);
		return;
	}
	buffer_add_format(printer->text, " %-*s|\t%s of %s for %s (%" PRIu64 " samples, percent: local period)\n",
			  printer->weight_width * (int)annotation->view->members, unit, what,
			  printer->options->full_paths ? dso->long_name : dso->short_name, annotation->view->title,
			  total.samples);
	buffer_add_repeated(printer->text, '-', (ptrdiff_t)(printer->text->size - start) + 4);
	buffer_add_char(printer->text, '\n');
}

static PRINTF(2, 3) void add_remark(const struct printer *printer, const char *format, ...)
{
	va_list arguments;

	add_margin(printer, NULL);
	va_start(arguments, format);
	buffer_add_vformat(printer->text, format, arguments);
	va_end(arguments);
	buffer_add_char(printer->text, '\n');
}

static void add_source_line(struct printer *printer, const struct source_text *source, u32 number,
			    const struct weight *weights)
{
	const char *line = source_line(source, number);

	add_margin(printer, weights);
	if (printer->options->brief && !printer->options->by_line)
		buffer_add_repeated(printer->text, ' ', printer->address_width + 4);
	else
		buffer_add_format(printer->text, " %-4u ", number);
	if (line)
		source_line_add(printer->text, printer->options->by_line ? line : line + strspn(line, " \t"));
	else
		add_place(printer, source->file, number);
	buffer_add_char(printer->text, '\n');
}

static void add_function_name(struct printer *printer, const struct inlined_call *call)
{
	struct symbol *symbol = call ? call->function : printer->annotation->symbol;
	const char *name = symbol_name(symbol);

	buffer_add(printer->text, name, strlen(name) - (call ? strlen(INLINED_SUFFIX) : 0));
	buffer_add_string(printer->text, strchr(name, '(') && !call ? "" : "()");
}

/* "inner(): inlined into outer() at file.c:12" */
static void add_function_change(struct printer *printer, const struct annotated *annotated)
{
	const struct inlined_call *call = annotated->inlined;

	add_margin(printer, NULL);
	buffer_add_string(printer->text, "      ");
	add_function_name(printer, call);
	buffer_add_string(printer->text, ": ");
	add_place(printer, annotated->place.file, annotated->place.line);
	if (call) {
		buffer_add_string(printer->text, ", inlined into ");
		add_function_name(printer, call->outer);
	}
	if (call && call->call_site.file) {
		buffer_add_string(printer->text, " at ");
		add_place(printer, call->call_site.file, call->call_site.line);
	}
	buffer_add_char(printer->text, '\n');
}

static void add_source(struct printer *printer, const struct annotated *annotated)
{
	struct source_place place = annotated->place;
	bool moved = annotated->inlined != printer->inlined || place.file != printer->place.file;

	if (!place.file || !place.line || (!moved && place.line == printer->place.line))
		return;

	const struct source_text *source = annotation_source(printer->annotation, place);
	bool own = !annotated->inlined &&
		   source == annotation_source(printer->annotation, printer->annotation->declaration.place);
	u32 first = place.line;

	if (moved)
		add_function_change(printer, annotated);
	/* The function's lines that have no code of their own come with the next one that has. */
	if (own && place.line > printer->own_line) {
		first = source_line(source, place.line) ?
				MAX(printer->own_line + 1, place.line - MIN(place.line - 1, MOST_CONTEXT_LINES)) :
				first;
		printer->own_line = place.line;
	}
	for (u32 line = first; line < place.line; line++)
		if (source_line(source, line) && source_line(source, line)[strspn(source_line(source, line), " \t")])
			add_source_line(printer, source, line, NULL);
	add_source_line(printer, source, place.line, NULL);
	printer->place = place;
	printer->inlined = annotated->inlined;
}

static void add_label_and_arrow(const struct printer *printer, const struct annotated *annotated)
{
	const struct instruction *instruction = &annotated->instruction;
	u64 offset = instruction->shown_address - printer->annotation->code.shown_start;
	const char *arrow =
		starts_with(instruction->text, "ret") ? "←" : annotation_arrow(printer->annotation, annotated);

	if (offset < printer->jumped_to.count && printer->jumped_to.at[offset])
		buffer_add_format(printer->text, "%*" PRIx64 ": ", printer->address_width + 2, offset);
	else
		buffer_add_repeated(printer->text, ' ', printer->address_width + 4);
	buffer_add_format(printer->text, "%1s ", arrow);
}

/* In the brief layout a target is its offset or its name alone. */
static void add_instruction_text(const struct printer *printer, const struct annotated *annotated)
{
	const struct code_target *target = &annotated->instruction.target;
	const char *text = annotated->instruction.text;
	const char *operand = printer->options->brief ? annotated_operand(annotated, text) : NULL;

	if (operand && annotation_holds(printer->annotation, target))
		buffer_add_format(printer->text, "%.*s %" PRIx64, (int)(operand - text), text,
				  target->shown_address - printer->annotation->code.shown_start);
	else if (operand && target->name && !target->offset)
		buffer_add_format(printer->text, "%.*s %s", (int)(operand - text), text, target->name);
	else
		buffer_add_string(printer->text, text);
}

static void find_jump_targets(struct printer *printer)
{
	const struct annotation *annotation = printer->annotation;

	vec_grow_zeroed(&printer->jumped_to, annotation->code.bytes.size);
	vec_each (annotated, &annotation->instructions) {
		const struct code_target *target = annotated_branch(annotated);

		if (target && annotation_holds(annotation, target))
			printer->jumped_to.at[target->shown_address - annotation->code.shown_start] = true;
	}
}

static void add_instruction(struct printer *printer, const struct annotated *annotated)
{
	const struct instruction *instruction = &annotated->instruction;
	const struct code *code = &printer->annotation->code;
	struct buffer *text = printer->text;

	add_margin(printer, annotated->weights);
	if (printer->rows) {
		vec_last(printer->rows)->annotated = annotated;
	} else if (printer->options->brief) {
		add_label_and_arrow(printer, annotated);
	} else {
		buffer_add_hex(text, instruction->shown_address, printer->address_width + 3, ' ');
		buffer_add_string(text, ":   ");
	}
	if (printer->options->raw_bytes) {
		for (u32 i = 0; i < instruction->size; i++)
			buffer_add_format(text, "%02x ",
					  (u8)code->bytes.at[instruction->shown_address - code->shown_start + i]);
		buffer_add_repeated(text, ' ', BYTES_COLUMN - 3 * (ptrdiff_t)instruction->size);
	}
	add_instruction_text(printer, annotated);
	if (printer->options->line_summary && annotated->place.file &&
	    share_of(printer, annotated->weights, 0) > NOTABLE_PERCENT) {
		buffer_add_string(text, " // ");
		add_place(printer, annotated->place.file, annotated->place.line);
	}
	buffer_add_char(text, '\n');
}

static int heavier_line_first(const void *a, const void *b)
{
	const struct line_weight *first = a, *second = b;

	return COMPARE(second->weights[0].period, first->weights[0].period) ?:
									      COMPARE(first->key.line, second->key.line);
}

static void add_line_summary(struct printer *printer)
{
	AUTO_TABLE line_weight_table lines = {0};

	annotation_by_line(printer->annotation, false, &lines);
	vec_sort(&lines, heavier_line_first);
	buffer_add_format(printer->text,
			  "\nSorted summary for file %s\n----------------------------------------------\n\n",
			  printer->annotation->symbol->dso->long_name);
	vec_each (line, &lines) {
		if (!line->key.source || share_of(printer, line->weights, 0) <= NOTABLE_PERCENT)
			continue;
		for (u32 member = 0; member < printer->annotation->view->members; member++)
			buffer_add_format(printer->text, "%8.2f", share_of(printer, line->weights, member));
		buffer_add_char(printer->text, ' ');
		add_place(printer, line->key.source->file, line->key.line);
		buffer_add_char(printer->text, '\n');
	}
}

static void add_disassembly_heading(struct printer *printer)
{
	struct annotation *annotation = printer->annotation;
	const struct code *code = &annotation->code;

	printer->address_width =
		snprintf(NULL, 0, "%" PRIx64, (printer->options->brief ? 0 : code->shown_start) + code->bytes.size);
	add_heading(printer, "Source code & Disassembly");
	add_remark(printer, "%s", "");
	if (!code->from_running_kernel)
		add_remark(printer,
			   "      Disassembly of section %s:", arena_printable(&annotation->arena, code->section));
	else
		add_remark(printer, "      Disassembly of /proc/kcore:");
	add_remark(printer, "%s", "");
	add_remark(printer, "      %016" PRIx64 " <%s>:", code->shown_start, symbol_name(annotation->symbol));
}

static void add_disassembly(struct printer *printer)
{
	printer->own_line = printer->annotation->declaration.place.line - 1;
	if (!printer->rows)
		add_disassembly_heading(printer);
	if (printer->options->brief)
		find_jump_targets(printer);
	vec_each (annotated, &printer->annotation->instructions) {
		if (!printer->options->hide_source)
			add_source(printer, annotated);
		add_instruction(printer, annotated);
		if (!printer->rows)
			output_flush_if_full(printer->output);
	}
}

static void add_by_line(struct printer *printer)
{
	struct annotation *annotation = printer->annotation;
	const struct source_text *source = annotation_source(annotation, annotation->declaration.place);
	u32 declared = annotation->declaration.place.line, first = declared, last = declared;
	AUTO_TABLE line_weight_table lines = {0};

	annotation_by_line(annotation, true, &lines);
	vec_each (line, &lines)
		last = line->key.source == source && line->key.line - first < 100000 ? MAX(last, (u32)line->key.line) :
										       last;
	if (!printer->rows)
		add_heading(printer, "Source code");
	add_remark(printer, "      %s <%s>:",
		   source ? arena_printable(&annotation->arena, source->found_path ?: source->file->path) : "",
		   symbol_name(annotation->symbol));
	/* The closing brace often has no code. */
	last += source && source_line(source, last + 1) && source_line(source, last + 1)[0] == '}';
	for (u64 number = first; source && number <= last; number++) {
		const struct line_weight *line = table_find(&lines, {source, number});

		if (line || source_line(source, (u32)number))
			add_source_line(printer, source, (u32)number, line ? line->weights : NULL);
		if (!printer->rows)
			output_flush_if_full(printer->output);
	}
	/* What the function takes from elsewhere, by #include or from a macro's definition. */
	vec_each (line, &lines) {
		if ((source && line->key.source == source && line->key.line - first <= last - first) ||
		    !line->weights[0].samples)
			continue;
		add_margin(printer, line->weights);
		buffer_add_string(printer->text, line->key.source ? "      " : "      (no line)");
		if (line->key.source)
			add_place(printer, line->key.source->file, line->key.line);
		buffer_add_char(printer->text, '\n');
	}
}

static void print(struct printer *printer)
{
	struct annotation *annotation = printer->annotation;

	printer->files.full_paths = printer->options->full_paths;
	vec_each (annotated, &annotation->instructions)
		if (annotated->place.file &&
		    (annotated == annotation->instructions.at || annotated->place.file != annotated[-1].place.file))
			file_labels_add(&printer->files, annotated->place.file->path);
	if (printer->options->line_summary && !printer->rows)
		add_line_summary(printer);
	if (printer->options->by_line)
		add_by_line(printer);
	else
		add_disassembly(printer);
	file_labels_release(&printer->files);
	vec_release(&printer->jumped_to);
}

void annotation_rows_add(annotation_row_vec *rows, struct buffer *text, struct annotation *annotation,
			 const struct annotation_text_options *options)
{
	print(&(struct printer){NULL, text, annotation, options, rows});
}

void annotation_text_add(struct output *output, struct annotation *annotation,
			 const struct annotation_text_options *options)
{
	print(&(struct printer){output, &output->text, annotation, options,
				.weight_width = options->show_period ? 12 :
						options->brief	     ? 6 :
								       8});
}
