/*
 * Gives each mapping of code an identity at the moment it is made: its file's build-id, in the record itself, or
 * else a hash of the file, in a private record before it. Hands the file to the keeper.
 */
#pragma once

#include "data/record.h"
#include "record/jit-watch.h"
#include "record/keeper.h"

#include <pthread.h>

struct identifier {
	const struct recording *recording;
	struct keeper *keeper; /* NULL leaves mappings as they are */
	clockid_t clock;
	struct jit_watch *jit; /* or NULL */
	bool copies_existing; /* also copy at once what was mapped before the recording; too much for a whole machine */
	pthread_mutex_t lock;
	struct build_id vdsos[2]; /* ours, and the 32-bit one */
	TABLE(struct known_file {
		struct {
			u64 device, inode, size, changed;
		} key;
		struct build_id id;
		bool hashed, examined;
	}) files;
};

void identifier_init(struct identifier *identifier, const struct recording *recording, struct keeper *keeper,
		     clockid_t clock);
void identifier_release(struct identifier *identifier);

/* A tracking_hook whose context is an identifier. It also takes records made from /proc. Any thread may call it. */
void identify_record(void *context, const struct record_header *header, struct buffer *out);
