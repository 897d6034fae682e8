/*
 * The records of running events, in time order. Threads of their own empty the rings into memory, so that nothing
 * the consumer does (loading a large file, waiting for a disk or a pipe) makes the kernel drop samples.
 */
#pragma once

#include "data/order.h"
#include "event/sampler.h"

/* Sees each mapping and task record as soon as it is written, on another thread. Appends what is to take its place. */
typedef void tracking_hook(void *context, const struct record_header *header, struct buffer *out);

struct live;

struct live *live_start(struct sampler *sampler, tracking_hook *hook, void *context);
void live_free(struct live *live);

/* In between, no thread touches the sampler, which may so be given more rings and events. */
void live_pause(struct live *live);
void live_resume(struct live *live);

/* How often live_collect() is going to be called. A record is ready within about three such intervals. */
void live_set_pace(struct live *live, unsigned milliseconds);
/* Makes ready the records that nothing can come before any more. */
void live_collect(struct live *live);
/* All the records from before this time, on their clock, have been made ready. */
u64 live_settled(const struct live *live);
/* After sampler_stop(): makes all the rest ready. */
void live_finish(struct live *live);
/* The next ready record, valid until the next call; or NULL. It may be changed in place. */
const struct record *live_next(struct live *live);
