/* What tracepoints' samples say, with names for the functions, users and system calls in their fields. */
#pragma once

#include "data/private.h"
#include "data/trace-formats.h"
#include "session/frames.h"

struct traces {
	struct frames *frames;
	struct trace_formats formats;
	struct interner texts;
	struct buffer scratch;
};

/* It must not move afterwards. */
void traces_init(struct traces *traces, struct frames *frames);
void traces_release(struct traces *traces);

void traces_add_text(struct traces *traces, struct buffer *out, const struct thread *thread,
		     const struct sample *sample);
/* An id in `texts`. */
u32 traces_intern_text(struct traces *traces, const struct thread *thread, const struct sample *sample);

/* Makes a frame for each kernel function that the sample's fields point to. */
void traces_find_frames(struct traces *traces, const struct sample *sample);
/* What a field's value stands for in this thread. False unless that is a user or a system call. */
bool traces_number_in(const struct telling_field *telling, const struct thread *thread, const struct sample *sample,
		      struct named_number *number);
