#include "symbol/details.h"

#include "base/compress.h"
#include "base/text.h"
#include "symbol/embedded.h"

#define MAX_DETAILS_SIZE (1024 * MIB)

enum { MAX_INLINE_DEPTH = 1024 };

struct kept_call {
	struct inlined_call call; /* first, so that one leads to the other */
	struct declaration declaration;
	u32 depth;
};

struct details {
	struct buffer bytes;
	VEC(struct source_file *) files;
	VEC(struct kept_call *) calls;
	VEC(struct kept_row) rows;
	struct arena arena;
};

void details_free(struct details *details)
{
	if (!details)
		return;
	buffer_release(&details->bytes);
	vec_release(&details->files);
	vec_release(&details->calls);
	vec_release(&details->rows);
	arena_release(&details->arena);
	free(details);
}

/* Each item takes a byte or more, which bounds what a damaged count can make us allocate. */
static size_t take_count(struct cursor *in)
{
	u64 count = cursor_varint(in);

	in->overrun |= count > in->left;
	return in->overrun ? 0 : count;
}

/* An index plus one into a table of `count`; 0 for none. */
static size_t take_reference(struct cursor *in, size_t count)
{
	u64 reference = cursor_varint(in);

	in->overrun |= reference > count;
	return in->overrun ? 0 : reference;
}

static struct source_place take_place(const struct details *details, struct cursor *in)
{
	size_t file = take_reference(in, details->files.count);

	return (struct source_place){file ? details->files.at[file - 1] : NULL, (u32)cursor_varint(in)};
}

static struct declaration take_declaration(const struct details *details, struct cursor *in)
{
	const char *name = cursor_string(in);

	return (struct declaration){*name ? name : NULL, take_place(details, in)};
}

static void read_file(struct details *details, struct cursor *in, u64 built)
{
	struct source_file *file = ARENA_NEW(&details->arena, struct source_file);

	file->path = file->given_path = cursor_string(in);
	file->built = built;
	file->checksums_size = take_count(in);
	file->checksums = file->checksums_size ? cursor_take(in, file->checksums_size) : NULL;
	file->kept_newer = cursor_u8(in);
	file->kept_count = take_count(in);

	struct kept_line *lines = arena_alloc(&details->arena, file->kept_count * sizeof(*lines));

	for (size_t i = 0; i < file->kept_count; i++) {
		lines[i].number = (i ? lines[i - 1].number : 0) + cursor_varint(in);
		lines[i].text = cursor_string(in);
	}
	file->kept_lines = lines;
	vec_push(&details->files, file);
}

static void read_call(struct details *details, struct dso *dso, struct cursor *in)
{
	struct kept_call *kept = ARENA_NEW(&details->arena, struct kept_call);

	kept->call.function = dso_inlined_symbol(dso, cursor_string(in));
	kept->call.call_site = take_place(details, in);
	kept->declaration = take_declaration(details, in);

	size_t outer = take_reference(in, details->calls.count);

	if (outer) {
		kept->call.outer = &details->calls.at[outer - 1]->call;
		kept->depth = details->calls.at[outer - 1]->depth + 1;
	}
	in->overrun |= kept->depth > MAX_INLINE_DEPTH;
	vec_push(&details->calls, kept);
}

static void read_code(struct details *details, struct kept_function *function, struct cursor *in)
{
	function->bytes = cursor_take(in, function->byte_count);
	function->machine = (u16)cursor_varint(in);
	function->shown_start = cursor_varint(in);
	function->section = cursor_string(in);
	function->target_count = take_count(in);

	struct kept_target *targets = arena_alloc(&details->arena, function->target_count * sizeof(*targets));

	for (size_t i = 0; i < function->target_count; i++) {
		struct kept_target *kept = &targets[i];

		*kept = (struct kept_target){(i ? kept[-1].instruction : function->shown_start) + cursor_varint(in)};
		kept->target.name = arena_printable(&details->arena, cursor_string(in));
		kept->target.name = *kept->target.name ? kept->target.name : NULL;
		kept->target.offset = cursor_varint(in);
		kept->target.elsewhere = cursor_u8(in);
		kept->target.shown_address = function->shown_start + cursor_signed_varint(in);
	}
	function->targets = targets;
}

static void read_function(struct details *details, struct cursor *in)
{
	struct kept_function *function = ARENA_NEW(&details->arena, struct kept_function);

	function->start = cursor_varint(in);
	function->size = cursor_varint(in);
	function->declaration = take_declaration(details, in);
	function->byte_count = take_count(in);
	if (function->byte_count)
		read_code(details, function, in);

	u64 address = function->start;

	for (size_t left = take_count(in); left; left--) {
		struct kept_row row = {address += cursor_varint(in)};

		row.function = cursor_u8(in) ? function : NULL;
		row.place = take_place(details, in);

		size_t call = take_reference(in, details->calls.count);

		row.inlined = call ? &details->calls.at[call - 1]->call : NULL;
		vec_push(&details->rows, row);
	}
}

static struct details *details_of(struct dso *dso)
{
	struct embedded *embedded = dso->embedded;

	if (!embedded || !embedded->packed_details.size || embedded->details)
		return embedded ? embedded->details : NULL;

	struct details *details = embedded->details = NEW(struct details);
	bool whole = decompress_file(&details->bytes, embedded->packed_details.at, embedded->packed_details.size,
				     MAX_DETAILS_SIZE);
	struct cursor in = cursor_over(details->bytes.at, whole ? details->bytes.size : 0);
	u64 built = cursor_varint(&in);

	for (size_t left = take_count(&in); left && !in.overrun; left--)
		read_file(details, &in, built);
	for (size_t left = take_count(&in); left && !in.overrun; left--)
		read_call(details, dso, &in);
	for (size_t left = take_count(&in); left && !in.overrun; left--)
		read_function(details, &in);
	if (in.overrun) {
		details->rows.count = 0;
		dso->damaged_details = true;
	}
	vec_sort_by_key(&details->rows);
	return details;
}

bool details_exist(struct dso *dso)
{
	const struct details *details = details_of(dso);

	return details && details->rows.count && details->files.count;
}

const struct kept_row *details_row_at(struct dso *dso, u64 address)
{
	const struct details *details = details_of(dso);
	size_t count = details ? vec_count_up_to(&details->rows, address) : 0;

	return count && details->rows.at[count - 1].function ? &details->rows.at[count - 1] : NULL;
}

struct declaration details_declaration_of(const struct inlined_call *call)
{
	return ((const struct kept_call *)call)->declaration;
}
