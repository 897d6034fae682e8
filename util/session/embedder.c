#include "session/embedder.h"

#include "base/compress.h"
#include "data/private.h"

/* A batch of names is cut here, so that even one that does not compress fits in a record. */
#define BATCH_SIZE (40 * KIB)
#define LONGEST_NAME (16 * KIB)

enum { NAMES_LEVEL = 5, MOST_PLACEMENTS = 256 };

void embedder_release(struct embedder *embedder)
{
	vec_each (object, &embedder->objects) {
		vec_release(&object->names);
		vec_release(&object->late_names);
		vec_release(&object->placements);
		vec_release(&object->all_placements);
	}
	vec_release(&embedder->objects);
	vec_release(&embedder->waiting);
	table_release(&embedder->written);
	vec_release(&embedder->unplaced);
}

void embedder_declare(struct embedder *embedder, const struct first_hit *hit, u64 time)
{
	const struct dso *dso = hit->dso;

	/* A BPF program's name is in the recording already. */
	if (!dso->jit && (embedder->only_generated || dso->kind == DSO_UNKNOWN || dso->kind == DSO_ANONYMOUS ||
			  dso->kind == DSO_KERNEL_SYMBOL))
		return;
	vec_grow_zeroed(&embedder->objects, dso->id + 1);

	u32 *number = &embedder->objects.at[dso->id].number;

	*number = *number ? *number : ++embedder->object_count;

	struct private_object object = {hit->address, hit->pid, *number, (u8)hit->cpumode};

	private_record_build(&embedder->writer->pending, embedder->writer->recording, PRIVATE_OBJECT, time, &object,
			     sizeof(object));
}

/* NULL if the dso has not been declared, or this has been written. */
static struct embedded_object *object_for_new(struct embedder *embedder, const struct dso *dso, u64 address, u64 offset)
{
	struct embedded_object *object = dso->id < embedder->objects.count ? &embedder->objects.at[dso->id] : NULL;
	size_t count = embedder->written.count;

	if (!object || !object->number)
		return NULL;
	table_get(&embedder->written, {dso->id, address, offset});
	if (embedder->written.count == count)
		return NULL;
	if (!object->names.count && !object->placements.count)
		vec_push(&embedder->waiting, dso->id);
	return object;
}

/* False if it is not new. */
static bool add_name(struct embedder *embedder, const struct symbol *symbol, u64 offset)
{
	struct embedded_object *object = object_for_new(embedder, symbol->dso, symbol->start, offset);

	if (!object || strlen(symbol->linkage_name) > LONGEST_NAME)
		return false;
	vec_push(&object->names, {symbol->start, symbol->size, offset, symbol->linkage_name});
	return true;
}

static void take_generated(struct embedder *embedder, u32 id)
{
	const struct frame *frame = &embedder->frames->table.at[id];
	struct placement piece;

	jit_code_verify(frame->dso, frame_instruction(frame));

	u32 placement = jit_code_placement_at(frame->dso, frame_instruction(frame), &piece);

	if (!frame_placement(frame) || !placement) {
		vec_push(&embedder->unplaced, id);
		embedder->logs_grew |= frame->dso->jit->last_applied < frame->dso->jit->placements.count ||
				       !frame->dso->jit->looked_for_map || frame->dso->embedded;
		return;
	}

	struct embedded_object *object = object_for_new(embedder, frame->dso, placement, ~piece.start);

	if (object) {
		vec_push(&object->placements, piece);
		vec_push(&object->all_placements, piece);
	}
	frame = frames_named(embedder->frames, id);
	if (frame->symbol)
		add_name(embedder, frame->symbol, frame->symbol->start);
}

void embedder_take_frames(struct embedder *embedder)
{
	for (; embedder->frames_done < embedder->frames->table.count; embedder->frames_done++) {
		u32 id = (u32)embedder->frames_done;
		const struct frame *frame = &embedder->frames->table.at[id];

		if (frame->dso->jit)
			take_generated(embedder, id);
		else if (!embedder->only_generated && frame_kind(frame) != FRAME_VARIABLE &&
			 frames_named(embedder->frames, id)->symbol)
			add_name(embedder, frame->symbol, frame->key.offset - (frame->address - frame->symbol->start));
	}
}

static void retry_unplaced(struct embedder *embedder, bool last)
{
	size_t kept = 0;

	vec_each (id, &embedder->unplaced) {
		struct frame *frame = &embedder->frames->table.at[*id];

		frame->named = false;
		if (!frames_named(embedder->frames, *id)->symbol) {
			embedder->unplaced.at[kept++] = *id;
		} else if (add_name(embedder, frame->symbol,
				    frame->key.offset - (frame->address - frame->symbol->start)) &&
			   !last) {
			struct embedded_object *object = &embedder->objects.at[frame->dso->id];

			vec_push(&object->late_names, *vec_last(&object->names));
		}
	}
	embedder->unplaced.count = kept;
	embedder->logs_grew = false;
}

/* It holds from its own time on, and again wherever one that was written in ignorance of it would replace it. */
static void correct(struct embedded_object *object, const struct belated_placement *belated)
{
	const struct placement *right = &belated->placement;
	const placement_vec *written = &object->all_placements;

	vec_push(&object->placements, *right);
	for (size_t i = vec_count_up_to(written, belated->learned_at); i-- && written->at[i].time >= right->time;) {
		const struct placement *wrong = &written->at[i];
		u64 start = MAX(wrong->start, right->start);
		u64 end = MIN(wrong->start + wrong->size, range_end(right->start, right->size));

		if (start < end)
			vec_push(&object->placements,
				 {wrong->time, start, end - start, right->address + (start - right->start)});
	}
}

/* The samples that they are for have gone, so they go among the closing records, which a reader takes first. */
static void add_what_came_late(struct embedder *embedder, struct dso *dso, struct embedded_object *object)
{
	vec_each (belated, &dso->jit->belated) {
		const struct symbol *symbol = dso_function_at(dso, belated->placement.address);

		correct(object, belated);
		if (symbol && strlen(symbol->linkage_name) <= LONGEST_NAME)
			vec_push(&object->names, {symbol->start, symbol->size, symbol->start, symbol->linkage_name});
	}
	vec_append(&object->names, object->late_names.at, object->late_names.count);
	vec_sort_by_key(&object->placements);
	vec_push(&embedder->waiting, dso->id);
	dso->jit->belated.count = 0;
}

static void add_batch(const struct embedder *embedder, struct buffer *batch, struct buffer *records)
{
	AUTO_BUFFER packed = {0};

	if (!batch->size)
		return;
	compress_zstd(&packed, batch->at, batch->size, NAMES_LEVEL);
	private_record_build(records, embedder->writer->recording, PRIVATE_NAMES, 0, packed.at, packed.size);
	batch->size = 0;
}

static void add_object(const struct embedder *embedder, struct embedded_object *object, struct buffer *batch,
		       struct buffer *records)
{
	const size_t numbers_size = 30; /* at most, for one name */

	vec_sort_by_key(&object->names);
	for (size_t name = 0, placement = 0; name < object->names.count || placement < object->placements.count;) {
		size_t names = 0, placements = MIN(object->placements.count - placement, MOST_PLACEMENTS);

		for (size_t size = batch->size + placements * numbers_size;
		     name + names < object->names.count && size < BATCH_SIZE; names++)
			size += numbers_size + strlen(object->names.at[name + names].name);
		buffer_add_varint(batch, object->number);
		embedded_write_names(batch, names ? &object->names.at[name] : NULL, names);
		embedded_write_placements(batch, placements ? &object->placements.at[placement] : NULL, placements);
		name += names;
		placement += placements;
		if (name < object->names.count || placement < object->placements.count || batch->size > BATCH_SIZE / 2)
			add_batch(embedder, batch, records);
	}
	object->names.count = object->placements.count = 0;
}

void embedder_flush(struct embedder *embedder, bool last)
{
	struct buffer *records = last ? &embedder->writer->closing : &embedder->writer->ahead;
	AUTO_BUFFER batch = {0};

	if (embedder->logs_grew || last)
		retry_unplaced(embedder, last);
	for (size_t id = 0; last && id < embedder->objects.count; id++) {
		struct dso *dso = embedder->frames->session->dsos.all.at[id];

		if (embedder->objects.at[id].number && dso->jit)
			add_what_came_late(embedder, dso, &embedder->objects.at[id]);
	}
	vec_each (id, &embedder->waiting)
		add_object(embedder, &embedder->objects.at[*id], &batch, records);
	add_batch(embedder, &batch, records);
	embedder->waiting.count = 0;
}

void embedder_add_details(const struct embedder *embedder, const struct dso *dso, const struct buffer *packed)
{
	u32 number = dso->id < embedder->objects.count ? embedder->objects.at[dso->id].number : 0;
	AUTO_BUFFER piece = {0};

	for (size_t done = 0; number && done < packed->size; done += PRIVATE_PIECE_SIZE, piece.size = 0) {
		buffer_add_u32(&piece, number);
		buffer_add(&piece, packed->at + done, MIN(packed->size - done, PRIVATE_PIECE_SIZE));
		private_record_build(&embedder->writer->closing, embedder->writer->recording, PRIVATE_DETAILS, 0,
				     piece.at, piece.size);
	}
}

void embedder_pass_on_details(struct embedder *embedder)
{
	vec_each (dso, &embedder->frames->session->dsos.all)
		if ((*dso)->embedded)
			embedder_add_details(embedder, *dso, &(*dso)->embedded->packed_details);
}
