#include "record/history.h"

#include "session/snapshot.h"

enum { STRETCHES = 8 };

static void stretch_release(struct stretch *stretch)
{
	buffer_release(&stretch->snapshot);
	buffer_release(&stretch->records);
	vec_release(&stretch->hits);
}

void history_release(struct history *history)
{
	vec_each (stretch, &history->stretches)
		stretch_release(stretch);
	vec_release(&history->stretches);
}

static size_t size_from(const struct history *history, size_t first)
{
	size_t size = 0;

	for (size_t i = first; i < history->stretches.count; i++)
		size += history->stretches.at[i].records.size;
	return size;
}

static void start_stretch(struct history *history)
{
	struct transcriber *transcriber = history->transcriber;
	struct stretch next = {.samples_before = transcriber->samples, .first_time = transcriber->last_time};

	vec_each (dso, &transcriber->session->dsos.all)
		if ((*dso)->hit)
			vec_push(&vec_last(&history->stretches)->hits, (*dso)->id);
	frames_forget_hits(&transcriber->frames);
	session_snapshot(transcriber->session, &next.snapshot);
	vec_push(&history->stretches, next);
	while (size_from(history, 1) >= history->capacity) {
		stretch_release(history->stretches.at);
		vec_splice(&history->stretches, 0, 1, 0);
	}
}

void history_take(struct history *history)
{
	struct buffer *pending = &history->transcriber->writer->pending;

	/* The first starts where the file does, and needs no snapshot. */
	vec_grow_zeroed(&history->stretches, 1);

	struct stretch *stretch = vec_last(&history->stretches);

	embedder_flush(&history->transcriber->embedder, false);
	buffer_add(&stretch->records, pending->at, pending->size);
	pending->size = 0;
	if (stretch->records.size >= history->capacity / STRETCHES)
		start_stretch(history);
}

void history_write(struct history *history)
{
	struct transcriber *transcriber = history->transcriber;
	struct writer *writer = transcriber->writer;

	history_take(history);

	const struct stretch *oldest = history->stretches.at;

	transcriber->samples -= oldest->samples_before;
	transcriber->first_time = MAX(transcriber->first_time, oldest->first_time);
	buffer_add(&writer->pending, oldest->snapshot.at, oldest->snapshot.size);
	vec_each (stretch, &history->stretches) {
		vec_each (id, &stretch->hits)
			transcriber->session->dsos.all.at[*id]->hit = true;
		buffer_add(&writer->pending, stretch->records.at, stretch->records.size);
		writer_flush(writer);
	}
	history_release(history);
}
