#include "ui/frame-text.h"

void frame_texts_release(struct frame_texts *texts)
{
	for (size_t i = 0; i < FRAME_STYLES; i++)
		vec_release(&texts->by_style[i]);
	file_labels_release(&texts->files);
	buffer_release(&texts->scratch);
	arena_release(&texts->arena);
}

/* The offset is always from the start of the function that holds the code. */
static void add_symbol(struct buffer *text, const struct frame *frame, struct symbol *symbol, bool with_offset)
{
	buffer_add_string(text, symbol ? symbol_name(symbol) : "[unknown]");
	text->size -= symbol && symbol->inlined ? strlen(INLINED_SUFFIX) : 0;
	if (frame->symbol && frame->symbol->size && with_offset) {
		buffer_add_string(text, "+0x");
		buffer_add_hex(text, frame->address - frame->symbol->start, 0, ' ');
	}
}

void frame_add_symbol(struct buffer *text, const struct frame *frame, bool with_offset)
{
	add_symbol(text, frame, frame->symbol, with_offset);
}

void frame_add_dso(struct buffer *text, const struct frame *frame, bool with_offset)
{
	buffer_add_char(text, '(');
	buffer_add_string(text, frame->dso->long_name);
	if (with_offset && (frame->dso->kind == DSO_FILE || frame->dso->kind == DSO_VDSO))
		buffer_add_format(text, "+0x%" PRIx64, frame->key.offset);
	buffer_add_char(text, ')');
}

static void add_line(struct frame_texts *texts, unsigned style, const struct frame *frame,
		     const struct inlined_call *call, struct source_place place)
{
	struct buffer *text = &texts->scratch;

	buffer_add_char(text, '\t');
	buffer_add_hex(text, frame->key.offset + (frame->dso->kind == DSO_MODULE ? frame->dso->base : 0), ADDRESS_WIDTH,
		       ' ');
	if (style & STYLE_SYMBOL) {
		buffer_add_char(text, ' ');
		add_symbol(text, frame, call ? call->function : frame->symbol, style & STYLE_OFFSET);
	}
	if (style & STYLE_DSO && !call) {
		buffer_add_char(text, ' ');
		frame_add_dso(text, frame, style & STYLE_DSO_OFFSET);
	}
	if (style & STYLE_LINE && frame->dso->kind != DSO_UNKNOWN) {
		buffer_add_string(text, "\n  ");
		if (place.file)
			buffer_add_format(
				text, "%s:%u",
				file_labels_get(&texts->files, file_labels_add(&texts->files, place.file->path)),
				place.line);
		else
			add_place_without_line(text, frame->dso, NULL, frame->key.offset);
	}
	buffer_add_string(text, call ? INLINED_SUFFIX "\n" : "\n");
}

void frame_texts_make(struct frame_texts *texts, unsigned style, u32 id)
{
	const struct frame *frame = frames_named(texts->frames, id);
	struct source_place place = frame->place;

	texts->scratch.size = 0;
	for (const struct inlined_call *call = style & STYLE_INLINED ? frame->inlined : NULL; call;
	     call = call->outer) {
		add_line(texts, style, frame, call, place);
		place = call->call_site;
	}
	add_line(texts, style, frame, NULL, place);
	vec_grow_zeroed(&texts->by_style[style], id + 1);
	texts->by_style[style].at[id] = (struct frame_text){
		arena_copy(&texts->arena, texts->scratch.at, texts->scratch.size), texts->scratch.size};
}
