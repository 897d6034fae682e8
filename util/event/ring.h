/* A kernel ring buffer on one CPU. It belongs to a silent event of ours, so it outlives any sampled thread. */
#pragma once

#include "base/buffer.h"
#include "data/format.h"

struct ring {
	int fd; /* readable once `wake_bytes` have come */
	int cpu;
	struct perf_event_mmap_page *control;
	const char *data;
	size_t size;
};

int perf_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd, unsigned long flags);
/* An event that counts nothing, and that anyone who may use perf at all may open. */
struct perf_event_attr silent_event(clockid_t clock);

/* `size` is a power of two and at least a page. Sets errno; release the ring either way. */
int ring_open(struct ring *ring, int cpu, size_t size, size_t wake_bytes, clockid_t clock);
void ring_release(struct ring *ring);

/* Passes on each record that has come, and gives its room back. `scratch` holds one that wraps around. */
void ring_consume(struct ring *ring, struct buffer *scratch,
		  void (*take)(void *context, const struct record_header *header), void *context);
