#include "event/ring-sets.h"

#define SMALLEST_RING (16 * KIB)
#define AMPLE_TRACKING_RING (128 * KIB)

void ring_sets_release(struct ring_set sets[RING_ROLES])
{
	for (int role = 0; role < RING_ROLES; role++) {
		vec_each (ring, &sets[role].rings)
			ring_release(ring);
		vec_release(&sets[role].rings);
	}
}

size_t ring_sets_size(const struct ring_set sets[RING_ROLES])
{
	size_t size = 0;

	for (int role = 0; role < RING_ROLES; role++)
		size += sets[role].size;
	return size;
}

static int add_ring(struct ring_set sets[RING_ROLES], enum ring_role role, int cpu, clockid_t clock)
{
	struct ring_set *set = &sets[role];
	struct ring ring;

	if (ring_open(&ring, cpu, set->size, role == RINGS_TRACKING ? 1 : set->size / 4, clock)) {
		ring_release(&ring);
		return -1;
	}
	vec_push(&set->rings, ring);
	return 0;
}

static bool has_ring(const struct ring_set *set, int cpu)
{
	vec_each (ring, &set->rings)
		if (ring->cpu == cpu)
			return true;
	return false;
}

int ring_sets_add_cpu(struct ring_set sets[RING_ROLES], const struct target *target, int cpu, clockid_t clock)
{
	for (enum ring_role role = 0; role < RING_ROLES; role++)
		if (sets[role].size && (role == RINGS_TRACKING || target->every_cpu) && !has_ring(&sets[role], cpu) &&
		    add_ring(sets, role, cpu, clock))
			return -1;
	return 0;
}

static int open_all(struct ring_set sets[RING_ROLES], const struct target *target, clockid_t clock)
{
	for (int role = 0; role < RING_ROLES; role++) {
		const int_vec *cpus = role == RINGS_TRACKING ? &target->online_cpus : &target->cpus;

		for (size_t i = 0; sets[role].size && i < cpus->count; i++)
			if (add_ring(sets, (enum ring_role)role, cpus->at[i], clock))
				return -1;
	}
	return 0;
}

/* NULL when all are as small as they may be. */
static struct ring_set *next_to_shrink(struct ring_set sets[RING_ROLES])
{
	static const enum ring_role by_least_need[] = {RINGS_WAIT_STACKS, RINGS_TRACKING, RINGS_SAMPLES,
						       RINGS_SWITCHES};
	struct ring_set *largest = NULL;

	if (sets[RINGS_TRACKING].size > AMPLE_TRACKING_RING)
		return &sets[RINGS_TRACKING];
	for (size_t i = 0; i < ARRAY_SIZE(by_least_need); i++) {
		struct ring_set *set = &sets[by_least_need[i]];

		if (!set->fixed && set->size > MAX(SMALLEST_RING, (size_t)getpagesize()) &&
		    (!largest || set->size > largest->size))
			largest = set;
	}
	return largest;
}

/* How much may be locked depends on what the user's other recordings hold, so the only test is to try. */
int ring_sets_open(struct ring_set sets[RING_ROLES], const struct target *target, clockid_t clock)
{
	while (open_all(sets, target, clock)) {
		struct ring_set *set = errno == EPERM || errno == ENOMEM ? next_to_shrink(sets) : NULL;

		if (!set)
			return -1;
		ring_sets_release(sets);
		set->size /= 2;
	}
	return 0;
}
