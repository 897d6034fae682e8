/* One function's instructions, with their samples and their source. */
#pragma once

#include "profile/hot-functions.h"
#include "symbol/disassembler.h"
#include "symbol/source.h"

struct annotated {
	struct instruction instruction;
	struct weight *weights; /* by member of the view */
	struct source_place place;
	const struct inlined_call *inlined;
};

/* The samples of a line, from all of its instructions. */
struct line_weight {
	struct {
		const struct source_text *source; /* NULL for the instructions that have no line */
		u64 line;
	} key;
	struct weight *weights;
};

typedef TABLE(struct line_weight) line_weight_table;

struct annotation {
	const struct view *view;
	struct symbol *symbol;
	struct code code;
	VEC(struct annotated) instructions;
	struct weight *totals; /* by member */
	struct declaration declaration;
	struct sources *sources;
	VEC(struct source_text *) used_sources;
	struct arena arena;
};

struct annotation_request {
	const struct hot_function *function;
	const struct view *view;
	const struct disassembler_options *disassembler; /* NULL when only lines are wanted, which takes no code */
	struct sources *sources;			 /* NULL when no source is wanted */
};

/* NULL, or why it cannot be done and the cure. Release it either way. */
const char *annotation_build(struct annotation *annotation, const struct annotation_request *request);
void annotation_release(struct annotation *annotation);

/* Where a jump or a call leads, or NULL. `annotated` may be NULL. */
const struct code_target *annotated_branch(const struct annotated *annotated);

static inline bool annotation_holds(const struct annotation *annotation, const struct code_target *target)
{
	return !target->elsewhere && target->shown_address - annotation->code.shown_start < annotation->code.bytes.size;
}

/* The arrow of a jump or a call, or "". */
const char *annotation_arrow(const struct annotation *annotation, const struct annotated *annotated);
/* Where in its text the target of a jump or a call starts, with the space before it; NULL if it has none. */
const char *annotated_operand(const struct annotated *annotated, const char *text);

/* NULL if the place has no file. */
struct source_text *annotation_source(struct annotation *annotation, struct source_place place);

/* Sums the samples by line. With `at_call_sites`, inlined code counts for the function's own line that calls it. */
void annotation_by_line(struct annotation *annotation, bool at_call_sites, line_weight_table *lines);
