#include "symbol/embedded.h"

#include "symbol/details.h"

void embedded_free(struct embedded *embedded)
{
	if (!embedded)
		return;
	symtab_release(&embedded->functions);
	vec_release(&embedded->by_offset);
	vec_release(&embedded->biases);
	vec_release(&embedded->coming);
	vec_release(&embedded->placements);
	buffer_release(&embedded->packed_details);
	details_free(embedded->details);
	arena_release(&embedded->arena);
	free(embedded);
}

static void sort(struct embedded *embedded)
{
	if (!embedded->unsorted)
		return;
	embedded->unsorted = false;
	symtab_finish(&embedded->functions);
	ranges_finish(&embedded->by_offset);
}

bool embedded_address(struct embedded *embedded, u64 offset, u64 *address)
{
	sort(embedded);

	const struct range *range = ranges_find(&embedded->by_offset, offset);

	if (range)
		*address = offset + embedded->biases.at[range->item];
	return range;
}

const struct symtab_entry *embedded_function_at(struct embedded *embedded, u64 address)
{
	sort(embedded);
	return symtab_find(&embedded->functions, address);
}

/* Numbers and names are kept apart, which compresses better. */
void embedded_write_names(struct buffer *out, const struct embedded_name *names, size_t count)
{
	u64 address = 0, bias = 0;

	buffer_add_varint(out, count);
	for (size_t i = 0; i < count; i++) {
		const struct embedded_name *name = &names[i];

		buffer_add_varint(out, name->address - address);
		buffer_add_varint(out, name->size);
		buffer_add_signed_varint(out, name->address - name->offset - bias);
		address = name->address;
		bias = name->address - name->offset;
	}
	for (size_t i = 0; i < count; i++)
		buffer_add_terminated(out, names[i].name);
}

bool embedded_read_names(struct embedded *embedded, struct cursor *in)
{
	AUTO_VEC embedded_name_vec names = {0};
	u64 address = 0, bias = 0;

	for (u64 left = cursor_varint(in); left && !in->overrun; left--) {
		address += cursor_varint(in);

		u64 size = cursor_varint(in);

		bias += cursor_signed_varint(in);
		vec_push(&names, {address, size, address - bias});
	}
	vec_each (name, &names)
		name->name = cursor_string(in);
	if (in->overrun)
		return false;
	vec_each (name, &names) {
		if (!embedded->biases.count || *vec_last(&embedded->biases) != name->address - name->offset)
			vec_push(&embedded->biases, name->address - name->offset);
		vec_push(&embedded->by_offset,
			 {name->offset, range_end(name->offset, name->size), (u32)embedded->biases.count - 1});
		symtab_add(&embedded->functions, arena_strdup(&embedded->arena, name->name), name->address, name->size,
			   false, BINDING_GLOBAL);
	}
	embedded->unsorted |= names.count > 0;
	return true;
}

void embedded_write_placements(struct buffer *out, const struct placement *placements, size_t count)
{
	struct placement last = {0};

	buffer_add_varint(out, count);
	for (size_t i = 0; i < count; last = placements[i++]) {
		buffer_add_signed_varint(out, placements[i].time - last.time);
		buffer_add_signed_varint(out, placements[i].start - last.start);
		buffer_add_varint(out, placements[i].size);
		buffer_add_signed_varint(out, placements[i].address - last.address);
	}
}

/* A newer function has higher addresses. */
static bool applies_before(const struct placement *a, const struct placement *b)
{
	return a->time != b->time ? a->time < b->time : a->address < b->address;
}

static void add_coming(placement_vec *heap, struct placement placement)
{
	size_t at = heap->count;

	vec_push(heap, placement);
	for (; at && applies_before(&placement, &heap->at[(at - 1) / 2]); at = (at - 1) / 2)
		heap->at[at] = heap->at[(at - 1) / 2];
	heap->at[at] = placement;
}

static void drop_first_coming(placement_vec *heap)
{
	struct placement last = heap->at[--heap->count];
	size_t at = 0;

	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		child += child + 1 < heap->count && applies_before(&heap->at[child + 1], &heap->at[child]);
		if (!applies_before(&heap->at[child], &last))
			break;
		heap->at[at] = heap->at[child];
	}
	heap->at[at] = last;
}

void embedded_advance(struct embedded *embedded, u64 time)
{
	for (; embedded->coming.count && embedded->coming.at[0].time <= time; drop_first_coming(&embedded->coming))
		vec_push(&embedded->placements, embedded->coming.at[0]);
}

bool embedded_read_placements(struct embedded *embedded, struct cursor *in)
{
	struct placement placement = {0};

	for (u64 left = cursor_varint(in); left && !in->overrun; left--) {
		placement.time += cursor_signed_varint(in);
		placement.start += cursor_signed_varint(in);
		placement.size = cursor_varint(in);
		placement.address += cursor_signed_varint(in);
		if (!in->overrun)
			add_coming(&embedded->coming, placement);
	}
	return !in->overrun;
}
