/* One line for each stack: "command;outer;inner 12345". */
#include "export/formats.h"

#include "base/text.h"

static void add_stacks(struct output *output, const struct flame *flame, u32 node, struct buffer *path)
{
	size_t above = path->size;

	buffer_add_string(path, above ? ";" : "");

	size_t start = path->size;

	buffer_add_string(path, flame_label(flame, node)->name);
	/* A command may be named "", which would leave the line starting with a separator. */
	buffer_add_string(path, path->size ? "" : "[unnamed]");
	buffer_mask_separator(path, start, ";", ':');
	if (flame->nodes.at[node].self[0]) {
		buffer_add(&output->text, path->at, path->size);
		buffer_add_char(&output->text, ' ');
		buffer_add_decimal(&output->text, flame->nodes.at[node].self[0], 0, ' ');
		buffer_add_char(&output->text, '\n');
		output_flush_if_full(output);
	}
	each_child_of (child, flame, node)
		add_stacks(output, flame, child, path);
	path->size = above;
}

void folded_write(struct output *output, const struct exported *exported)
{
	AUTO_BUFFER path = {0};

	each_child_of (thread, exported->flame, FLAME_ROOT)
		add_stacks(output, exported->flame, thread, &path);
}
