/* The ring buffers of a recording: a set for each kind of record, so that a flood of one kind costs no other. */
#pragma once

#include "event/ring.h"
#include "event/target.h"

enum ring_role {
	RINGS_TRACKING, /* mappings and tasks; these wake their reader at each record */
	RINGS_SAMPLES,
	RINGS_SWITCHES,
	RINGS_WAIT_STACKS,
	RING_ROLES,
};

struct ring_set {
	VEC(struct ring) rings; /* one for each of the target's CPUs; for tracking, each that is online */
	size_t size;		/* of each ring; 0 if the set is not needed */
	bool fixed;		/* the user chose the size */
};

/*
 * Takes the wanted sizes, and lowers them until they are allowed. Sets errno, to EPERM or ENOMEM if even the least
 * is too much. Release the sets either way.
 */
int ring_sets_open(struct ring_set sets[RING_ROLES], const struct target *target, clockid_t clock);
/* Adds the rings that a CPU lacks, because it was offline when the sets were opened. */
int ring_sets_add_cpu(struct ring_set sets[RING_ROLES], const struct target *target, int cpu, clockid_t clock);
void ring_sets_release(struct ring_set sets[RING_ROLES]);
size_t ring_sets_size(const struct ring_set sets[RING_ROLES]);
