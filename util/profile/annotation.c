#include "profile/annotation.h"

static struct weight *new_weights(struct annotation *annotation)
{
	return arena_zeroed(&annotation->arena, annotation->view->members * sizeof(struct weight));
}

struct source_text *annotation_source(struct annotation *annotation, struct source_place place)
{
	if (!place.file || !annotation->sources)
		return NULL;

	struct source_text *source = sources_get(annotation->sources, annotation->symbol->dso, place.file);

	vec_each (used, &annotation->used_sources)
		if (*used == source)
			return source;
	vec_push(&annotation->used_sources, source);
	return source;
}

static u64 address_of(const struct annotation *annotation, const struct annotated *annotated)
{
	return annotation->symbol->start + (annotated->instruction.shown_address - annotation->code.shown_start);
}

static void check_declaration(struct annotation *annotation, const struct declaration *declaration)
{
	struct source_text *source = annotation_source(annotation, declaration->place);

	if (source)
		source_check_declaration(source, declaration);
}

static void add_source(struct annotation *annotation)
{
	struct dso *dso = annotation->symbol->dso;
	AUTO_TABLE TABLE(struct { const struct symbol *key; }) checked = {0};

	annotation->declaration = dso_declaration_at(dso, annotation->symbol->start, NULL);
	check_declaration(annotation, &annotation->declaration);
	vec_each (annotated, &annotation->instructions) {
		u64 address = address_of(annotation, annotated);

		annotated->inlined = dso_inlined_at(dso, address);
		annotated->place = dso_line_at(dso, address);
		for (const struct inlined_call *call = annotated->inlined;
		     call && !table_find(&checked, call->function); call = call->outer) {
			struct declaration declaration = dso_declaration_at(dso, address, call);

			table_get(&checked, call->function);
			check_declaration(annotation, &declaration);
		}
	}
}

static void add_samples(struct annotation *annotation, const struct hot_function *function)
{
	annotation->totals = new_weights(annotation);
	vec_each (annotated, &annotation->instructions)
		annotated->weights = new_weights(annotation);
	vec_each (spot, &function->spots) {
		int member = annotation->view->member_of[spot->event];
		size_t count =
			vec_count_up_to(&annotation->instructions,
					annotation->code.shown_start + (spot->address - annotation->symbol->start));

		if (member != NOT_IN_VIEW && count) {
			weight_add(&annotation->instructions.at[count - 1].weights[member], spot->weight);
			weight_add(&annotation->totals[member], spot->weight);
		}
	}
}

static const char *list_instructions(struct annotation *annotation, const struct disassembler_options *options)
{
	AUTO_VEC instruction_vec instructions = {0};
	const char *problem = code_read(&annotation->code, annotation->symbol);

	problem = problem ? problem : disassemble(&annotation->code, options, &annotation->arena, &instructions);
	vec_reserve(&annotation->instructions, instructions.count);
	vec_each (instruction, &instructions)
		vec_push(&annotation->instructions, {*instruction});
	return problem;
}

const char *annotation_build(struct annotation *annotation, const struct annotation_request *request)
{
	*annotation = (struct annotation){request->view, request->function->key, .sources = request->sources};

	const char *problem = request->disassembler ? list_instructions(annotation, request->disassembler) : NULL;

	if (problem)
		return problem;
	/* Every byte stands for an instruction, since any of them may start a line. */
	for (u64 offset = 0, size = request->disassembler ? 0 : MIN(dso_function_size(annotation->symbol), MIB);
	     offset < size; offset++)
		vec_push(&annotation->instructions, {{offset, 1}});
	add_samples(annotation, request->function);
	if (request->sources)
		add_source(annotation);
	return NULL;
}

void annotation_release(struct annotation *annotation)
{
	code_release(&annotation->code);
	vec_release(&annotation->instructions);
	vec_release(&annotation->used_sources);
	arena_release(&annotation->arena);
}

void annotation_by_line(struct annotation *annotation, bool at_call_sites, line_weight_table *lines)
{
	vec_each (annotated, &annotation->instructions) {
		struct source_place place =
			outermost_place(at_call_sites ? annotated->inlined : NULL, annotated->place);
		const struct source_text *source = place.line ? annotation_source(annotation, place) : NULL;
		struct line_weight *line = table_get(lines, {source, source ? place.line : 0});

		if (!line->weights)
			line->weights = new_weights(annotation);
		for (u32 member = 0; member < annotation->view->members; member++)
			weight_add(&line->weights[member], annotated->weights[member]);
	}
}

/* An instruction that only takes an address, such as lea, leads nowhere. */
const struct code_target *annotated_branch(const struct annotated *annotated)
{
	const struct instruction *instruction = annotated ? &annotated->instruction : NULL;

	if (!instruction || !instruction->refers || strstr(instruction->text, "  # "))
		return NULL;
	return instruction->target.function || instruction->target.elsewhere ? &instruction->target : NULL;
}

const char *annotation_arrow(const struct annotation *annotation, const struct annotated *annotated)
{
	const struct code_target *target = annotated_branch(annotated);

	if (!target)
		return "";
	if (!annotation_holds(annotation, target))
		return "→";
	return target->shown_address > annotated->instruction.shown_address ? "↓" : "↑";
}

const char *annotated_operand(const struct annotated *annotated, const char *text)
{
	const char *named = annotated_branch(annotated) ? strstr(text, " <") : NULL;

	return named ? memrchr(text, ' ', (size_t)(named - text)) : NULL;
}
