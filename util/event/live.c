#include "event/live.h"

#include "base/error.h"
#include "base/file.h"
#include "base/workers.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define BLOCK_CAPACITY (256 * KIB)
#define WAKE_BYTES MIB
/* Past this the rings are left to overflow, and the kernel counts what is lost. */
#define MAX_BACKLOG (1024 * MIB)
/* A record is stamped a moment before it can be read. */
#define SETTLING_TIME (5 * NS_PER_MS)

enum { RINGS_PER_DRAIN = 8 };

struct drain {
	struct live *live;
	struct ring *rings;
	size_t ring_count;
	bool tracking;
	pthread_t thread;
	pthread_mutex_t lock; /* held to read the rings, and for all below */
	struct block *first, *last;
	struct buffer scratch, hooked;
};

struct live {
	struct sampler *sampler;
	tracking_hook *hook;
	void *hook_context;
	struct drain *drains;
	size_t drain_count;
	struct order order;
	u64 seen, seen_at; /* the latest record time at some earlier pass, and when that was */
	int wake_fd, stop_fd;
	atomic_size_t backlog;
};

static void *drain_room(struct drain *drain, size_t size)
{
	struct live *live = drain->live;

	if (!drain->last || drain->last->capacity - drain->last->size < size) {
		struct block *block = block_new(BLOCK_CAPACITY);

		*(drain->last ? &drain->last->next : &drain->first) = block;
		drain->last = block;
		if ((live->backlog += BLOCK_CAPACITY) == WAKE_BYTES + live->drain_count * BLOCK_CAPACITY)
			eventfd_write(live->wake_fd, 1);
	}
	drain->last->size += size;
	return drain->last->bytes + drain->last->size - size;
}

static void take_sample(void *context, const struct record_header *header)
{
	memcpy(drain_room(context, header->size), header, header->size);
}

static void take_tracking(void *context, const struct record_header *header)
{
	struct drain *drain = context;

	drain->hooked.size = 0;
	drain->live->hook(drain->live->hook_context, header, &drain->hooked);
	if (drain->hooked.size)
		memcpy(drain_room(drain, drain->hooked.size), drain->hooked.at, drain->hooked.size);
}

static void empty_rings(struct drain *drain)
{
	for (size_t i = 0; i < drain->ring_count; i++)
		ring_consume(&drain->rings[i], &drain->scratch, drain->tracking ? take_tracking : take_sample, drain);
}

/* The work is brief but cannot wait. Root may have priority; from Linux 6.12 anyone may ask to run sooner. */
static void ask_to_run_promptly(void)
{
	struct {
		u32 size, policy;
		u64 flags;
		s32 nice;
		u32 priority;
		u64 slice, deadline, period;
	} request = {sizeof(request), SCHED_OTHER, .nice = -20, .slice = 100 * NS_PER_US};

	if (syscall(SYS_sched_setattr, 0, &request, 0)) {
		request.nice = getpriority(PRIO_PROCESS, 0);
		syscall(SYS_sched_setattr, 0, &request, 0);
	}
}

static void *run_drain(void *context)
{
	struct drain *drain = context;
	AUTO_FREE struct pollfd *polls = memory_zeroed(drain->ring_count + 1, sizeof(*polls));

	polls[0] = (struct pollfd){drain->live->stop_fd, POLLIN, 0};
	for (size_t i = 0; i < drain->ring_count; i++)
		polls[i + 1] = (struct pollfd){drain->rings[i].fd, POLLIN, 0};
	ask_to_run_promptly();
	while (poll(polls, drain->ring_count + 1, -1) < 0 || !polls[0].revents) {
		HOLD(&drain->lock);

		if (drain->tracking || drain->live->backlog < MAX_BACKLOG)
			empty_rings(drain);
	}
	return NULL;
}

struct live *live_start(struct sampler *sampler, tracking_hook *hook, void *context)
{
	struct live *live = NEW(struct live);
	const ring_vec *samples = &sampler->sample_rings;

	*live = (struct live){sampler, hook, context,
			      .drain_count = 1 + ALIGN_UP(samples->count, RINGS_PER_DRAIN) / RINGS_PER_DRAIN};
	live->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	live->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (live->wake_fd < 0 || live->stop_fd < 0) {
		error("too many open files: this needs about %zu; raise the limit with 'ulimit -n %zu'",
		      sampler->descriptors_needed, sampler->descriptors_needed);
		live->drain_count = 0;
		live_free(live);
		return NULL;
	}
	live->drains = memory_zeroed(live->drain_count, sizeof(*live->drains));
	live->drains[0] = (struct drain){live, sampler->tracking_rings.at, sampler->tracking_rings.count, true};
	for (size_t i = 1, first = 0; i < live->drain_count; i++, first += RINGS_PER_DRAIN)
		live->drains[i] =
			(struct drain){live, samples->at + first, MIN(samples->count - first, RINGS_PER_DRAIN), false};
	for (size_t i = 0; i < live->drain_count; i++) {
		pthread_mutex_init(&live->drains[i].lock, NULL);
		live->drains[i].thread = thread_start(run_drain, &live->drains[i]);
	}
	return live;
}

int live_fd(const struct live *live)
{
	return live->wake_fd;
}

static struct block *take_blocks(struct drain *drain)
{
	HOLD(&drain->lock);
	empty_rings(drain);

	struct block *first = drain->first;

	drain->first = drain->last = NULL;
	return first;
}

static void queue_blocks(struct live *live, struct block *block)
{
	for (struct block *next; block; block = next) {
		struct record record;

		records_each (header, block->bytes, block->size)
			if (record_identify(live->sampler->recording, header, &record))
				order_push(&live->order, &record, block);
		next = block->next;
		order_close_block(&live->order, block);
		live->backlog -= BLOCK_CAPACITY;
	}
}

/*
 * A time that had been seen before this pass began, a while ago, is settled: every ring has since been read past it.
 * The records' own clock is not consulted, because a time namespace shifts our view of it.
 */
void live_collect(struct live *live, bool finish)
{
	u64 began = clock_ns(CLOCK_MONOTONIC);
	eventfd_t unused;

	eventfd_read(live->wake_fd, &unused);
	for (size_t i = 0; i < live->drain_count; i++)
		queue_blocks(live, take_blocks(&live->drains[i]));
	if (finish) {
		order_advance(&live->order, UINT64_MAX);
	} else if (began - live->seen_at >= SETTLING_TIME) {
		order_advance(&live->order, live->seen);
		live->seen = live->order.newest;
		live->seen_at = clock_ns(CLOCK_MONOTONIC);
	}
}

const struct record *live_next(struct live *live)
{
	return order_pop(&live->order);
}

void live_free(struct live *live)
{
	if (!live)
		return;
	eventfd_write(live->stop_fd, 1);
	for (size_t i = 0; i < live->drain_count; i++) {
		struct drain *drain = &live->drains[i];

		pthread_join(drain->thread, NULL);
		queue_blocks(live, drain->first);
		buffer_release(&drain->scratch);
		buffer_release(&drain->hooked);
	}
	order_release(&live->order);
	cleanup_close(&live->wake_fd);
	cleanup_close(&live->stop_fd);
	free(live->drains);
	free(live);
}
