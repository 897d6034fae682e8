/* A frame as `perf script` prints it. The text of each is made once, and copied after that. */
#pragma once

#include "session/frames.h"
#include "symbol/file-labels.h"

enum { ADDRESS_WIDTH = 16 };

enum frame_style {
	STYLE_SYMBOL = 1,
	STYLE_OFFSET = 2,
	STYLE_DSO = 4,
	STYLE_LINE = 8,
	STYLE_INLINED = 16,
	STYLE_DSO_OFFSET = 32,
	FRAME_STYLES = 64,
};

/* Lines of a call chain: for each inlined call and then the frame itself, "\t", the address, the rest and "\n". */
struct frame_text {
	const char *lines;
	size_t size;
};

/* Zero-initialise, and set `frames`. */
struct frame_texts {
	struct frames *frames;
	VEC(struct frame_text) by_style[FRAME_STYLES];
	struct file_labels files;
	struct buffer scratch;
	struct arena arena;
};

void frame_texts_release(struct frame_texts *texts);
void frame_texts_make(struct frame_texts *texts, unsigned style, u32 id);

ALWAYS_INLINE struct frame_text frame_texts_get(struct frame_texts *texts, unsigned style, u32 frame)
{
	if (unlikely(frame >= texts->by_style[style].count || !texts->by_style[style].at[frame].lines))
		frame_texts_make(texts, style, frame);
	return texts->by_style[style].at[frame];
}

/* "function+0x12" */
void frame_add_symbol(struct buffer *text, const struct frame *frame, bool with_offset);
/* "(/bin/app+0x1130)" */
void frame_add_dso(struct buffer *text, const struct frame *frame, bool with_offset);
