/* Standard output: buffered, paged and coloured on a terminal, and ended quietly when its reader goes away. */
#pragma once

#include "base/buffer.h"
#include "base/options.h"
#include "base/progress.h"

/* Zero-initialise. */
struct output {
	struct buffer text;	   /* callers append to it */
	struct progress *progress; /* cleared before anything is shown; may be NULL */
	enum choice colour;
	bool unpaged, started;
	const int *file; /* a descriptor that takes the place of standard output, or NULL */
	int file_error;	 /* the errno of the first write to that which failed */
};

/* Writes all the text. Exits if it cannot, unless that is to a file. */
void output_flush(struct output *output);

/* Call between pieces of a long output. */
static inline void output_flush_if_full(struct output *output)
{
	if (output->text.size >= 128 * KIB)
		output_flush(output);
}

/* Flushes, and waits for the pager. */
void output_finish(struct output *output);

#define AUTO_OUTPUT AUTO(output_finish) struct output

/* Whether it is one that can do more than print lines. */
bool output_is_terminal(void);
bool output_colour_is_welcome(void);

/* Takes an enum choice: always, never or auto. */
option_setter output_set_colour;
/* Adds text, in the colour for a share of `percent`. */
void output_add_heat(struct output *output, double percent, const char *text);
