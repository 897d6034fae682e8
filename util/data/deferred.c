#include "data/deferred.h"

#include "base/sort.h"

void deferred_hold(struct deferred_chains *chains, const struct record *record, const struct sample *sample)
{
	struct held_samples *held = table_get(&chains->threads, sample->tid);
	struct record copy = *record;

	copy.header = memory_copy(record->header, record->header->size);
	vec_push(&held->records, copy);
}

/* Puts the user frames in place of the marker and cookie, or just drops those two. */
static void complete(struct record *record, const struct record_header *supply)
{
	struct cursor body = supply ? record_body(supply) : (struct cursor){0};
	u64 cookie = cursor_u64(&body), count = cursor_u64(&body);
	const void *frames = cursor_take_array(&body, count, sizeof(u64));
	AUTO_VEC u64_vec chain = {0};
	struct buffer joined = {0};
	struct sample sample;

	sample_decode(record, &sample);
	vec_append(&chain, sample.chain, sample.chain_length - 2);
	vec_push(&chain, (u64)PERF_CONTEXT_USER);
	if (frames && cookie == sample.chain[sample.chain_length - 1])
		vec_append(&chain, frames, count);
	sample_rewrite(&joined, record->header, &sample, &chain, true);
	free((void *)record->header);
	record->header = (const void *)joined.at;
}

void deferred_release_thread(struct deferred_chains *chains, s32 tid, const struct record_header *supply)
{
	struct held_samples *held = table_find(&chains->threads, tid);

	if (!held)
		return;
	vec_each (record, &held->records) {
		complete(record, supply);
		vec_push(&chains->released, *record);
	}
	vec_release(&held->records);
	table_remove(&chains->threads, held);
}

void deferred_release_all(struct deferred_chains *chains)
{
	while (chains->threads.count)
		deferred_release_thread(chains, chains->threads.at[0].key, NULL);
	vec_sort_by_key(&chains->released);
}

const struct record *deferred_pop(struct deferred_chains *chains)
{
	if (chains->next_released < chains->released.count)
		return &chains->released.at[chains->next_released++];
	vec_each (record, &chains->released)
		free((void *)record->header);
	chains->released.count = chains->next_released = 0;
	return NULL;
}

void deferred_chains_release(struct deferred_chains *chains)
{
	deferred_release_all(chains);
	while (deferred_pop(chains))
		;
	vec_release(&chains->released);
	table_release(&chains->threads);
}
