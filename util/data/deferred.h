/*
 * Joins samples to user call chains that the kernel sent later, on its way back to user space. The sample's chain
 * ends in a cookie, and is held until the record with that cookie comes.
 */
#pragma once

#include "data/sample.h"

/* Zero-initialise. */
struct deferred_chains {
	TABLE(struct held_samples {
		s32 key; /* tid */
		VEC(struct record) records;
	}) threads;
	VEC(struct record) released;
	size_t next_released;
};

static inline bool sample_is_deferred(const struct sample *sample)
{
	return sample->chain_length >= 2 && sample->chain[sample->chain_length - 2] == CONTEXT_USER_DEFERRED;
}

void deferred_hold(struct deferred_chains *chains, const struct record *record, const struct sample *sample);
/* Releases a thread's samples, completing those that `supply` (a CALLCHAIN_DEFERRED record, or NULL) is for. */
void deferred_release_thread(struct deferred_chains *chains, s32 tid, const struct record_header *supply);
void deferred_release_all(struct deferred_chains *chains);
/* The next released sample, valid until the next call; or NULL. */
const struct record *deferred_pop(struct deferred_chains *chains);
void deferred_chains_release(struct deferred_chains *chains);
