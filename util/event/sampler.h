/*
 * Opens the events on their target and sends them to the rings. The events that carry the mapping and task records
 * are not part of the recording: their records count as the first event's.
 */
#pragma once

#include "data/recording.h"
#include "event/ring-sets.h"
#include "event/sampling.h"
#include "event/target.h"

struct counter {
	int fd, cpu;
	struct event *event; /* NULL for one that tracks mappings and tasks */
	bool takes_wait_stacks;
};

struct sampler {
	struct sampling sampling;
	struct recording *recording;
	struct target *target;
	struct ring_set rings[RING_ROLES];
	/*
	 * With --off-cpu, the recording's last event. Its records are the context switches, and unless it excludes
	 * the kernel, a sample with the stack just before each switch out.
	 */
	struct event *waits;
	VEC(struct task) reached; /* those of the target's threads that could be opened */
	VEC(struct counter) counters;
	int_vec watched; /* a counter of each target thread, which hangs up when it and its children are gone */
	struct perf_event_attr tracking;
	struct perf_event_attr first_as_opened; /* the first event, before it claimed the tracking records */
	const int *reopened_cpu;		/* while events are being opened on that one alone */
	size_t descriptors_needed;
	u64 clock_shift; /* by which a time namespace puts our clock ahead of the records' */
	bool was_stopped;
	bool lowered_to_fit; /* the frequency or the stack copies, for want of ring memory */
	bool kernel_denied;  /* the kernel was left out to get permission */
};

/* Learns what the kernel can do. Its first open is slow, so list the target's threads after this. */
int sampler_init(struct sampler *sampler, const struct sampling *sampling, struct recording *recording);
/* Adds the events to the recording, with the default event if the list is empty. They start disabled. */
int sampler_open(struct sampler *sampler, struct target *target, struct event_list *events);
void sampler_release(struct sampler *sampler);

/*
 * After a CPU has come online; false if it cannot be sampled. Nothing may be reading the rings or the recording's ids
 * meanwhile. New events start disabled.
 */
bool sampler_take_cpu(struct sampler *sampler, const struct event_list *events, int cpu);

/* The time on the records' clock. */
u64 sampler_now(const struct sampler *sampler);

/* A workload's events turn themselves on when it executes, unless sampling is delayed. */
void sampler_start_tracking(struct sampler *sampler);
void sampler_start_sampling(struct sampler *sampler);
void sampler_stop_sampling(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);

bool sampler_starts_at_exec(const struct sampler *sampler);
bool sampler_target_has_exited(struct sampler *sampler);
/* The kernel's count of the records that did not fit, for an event or (NULL) for tracking; 0 before Linux 6.0. */
u64 sampler_lost(const struct sampler *sampler, const struct event *event);
