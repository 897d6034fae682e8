/*
 * `perf record --off-cpu`: pairs each thread's switches out and in, and writes the time between as one sample, with
 * the stack that it left the CPU with. The time comes from the switches alone, so it is right without the stacks.
 */
#pragma once

#include "event/sampler.h"
#include "record/summary.h"
#include "session/transcriber.h"

/* Zero-initialise, and set the first three. Times are on the records' clock. */
struct waits {
	const struct sampler *sampler;
	struct transcriber *transcriber;
	struct wait_totals *totals;
	TABLE(struct waiter) threads;
	u64 began, ended; /* of the present span of sampling */
	struct buffer record, stack;
};

void waits_release(struct waits *waits);

/* Makes the sampler's event, as a recording lists it, into that of the samples which are written. */
void waits_describe_event(struct event *event);

/* Call once the events are on. Threads that are waiting already count from now. */
void waits_begin(struct waits *waits, u64 now);
/* Call before they are turned off; and waits_close() when all the records up to then have been taken. */
void waits_end(struct waits *waits, u64 now);
void waits_close(struct waits *waits);

/* Takes a sample of the sampler's event, and says how its stack ended. */
enum stack_outcome waits_take_stack(struct waits *waits, const struct sample *sample);
/* Takes any other record, after the session has. */
void waits_take(struct waits *waits, const struct record *record);

/* All the records before `settled` have been taken. Writes what has passed of waits that are at least that long. */
void waits_check(struct waits *waits, u64 settled, u64 long_wait);
