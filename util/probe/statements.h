/* Source lines, and the instructions at which they start. */
#pragma once

#include "probe/sites.h"

/* A function, or a whole file. */
struct stretch {
	const struct source_file *file;
	u32 first_line; /* of the function, or 0 */
	VEC(struct unit *) units;
	site_vec copies; /* of the function */
};

/* That of the point. Returns as sites_find() does. Release it either way. */
int stretch_find(struct subject *subject, const struct probe_point *point, struct stretch *stretch);
void stretch_release(struct stretch *stretch);

/* Sets a flag for each line that can be probed, by its number. The count ends after the last line that has code. */
void stretch_mark_lines(struct subject *subject, const struct stretch *stretch, int_vec *marks);
int sites_of_line(struct subject *subject, const struct probe_point *point, site_vec *sites);

/* From here on the function's frame is set up and its parameters are in it. UINT64_MAX if that is not known. */
u64 function_prologue_end(struct subject *subject, struct scope *function, u64 start);
