#include "event/live.h"

#include "base/workers.h"
#include "data/sample.h"
#include "event/refusal.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define BLOCK_CAPACITY (256 * KIB)
/* Past this the rings are left to overflow, and the kernel counts what is lost. */
#define MAX_BACKLOG (1024 * MIB)
/* The stacks of waits give way long before that, since a wait counts without one. */
#define MAX_BACKLOG_FOR_WAITS (128 * MIB)

enum { WAIT_STACKS_PAUSE_US = 500 };

/* A thread that empties some rings. It shares no lock with the consumer, which may be kept off the CPU at any time. */
struct drain {
	struct live *live;
	struct ring *rings;
	size_t ring_count;
	enum ring_role role;
	bool copies_stacks;
	pthread_t thread;
	struct block *filling; /* the blocks that are not handed over yet, newest first */
	struct buffer scratch, hooked;
	_Atomic(struct block *) handed_over; /* newest first */
	atomic_uint finished_round;	     /* a pass that began in this round has been handed over */
};

struct live {
	struct sampler *sampler;
	tracking_hook *hook;
	void *hook_context;
	struct drain *drains;
	size_t drain_count;
	int stop_fd;
	atomic_uint round, pace_ms;
	atomic_size_t backlog;
	struct order order;
	u64 seen;				    /* the latest record time that had come when this round began */
	u64 round_began, last_round_began, settled; /* by our reading of the records' clock */
};

static char *drain_room(struct drain *drain, size_t size)
{
	if (!drain->filling || drain->filling->capacity - drain->filling->size < size) {
		struct block *block = block_new(BLOCK_CAPACITY);

		block->next = drain->filling;
		drain->filling = block;
		drain->live->backlog += BLOCK_CAPACITY;
	}
	drain->filling->size += size;
	return drain->filling->bytes + drain->filling->size - size;
}

static void take_sample(void *context, const struct record_header *header)
{
	struct drain *drain = context;
	struct record record;
	struct sample sample;

	/* A stack copy takes its full size in the ring, however little it holds. */
	if (header->type == PERF_RECORD_SAMPLE && drain->copies_stacks &&
	    record_identify(drain->live->sampler->recording, (struct record_header *)header, &record) &&
	    sample_decode(&record, &sample) && sample.stack_room)
		sample_copy_trimmed(drain_room(drain, sample_trimmed_size(header, &sample)), header, &sample);
	else
		memcpy(drain_room(drain, header->size), header, header->size);
}

static void take_tracking(void *context, const struct record_header *header)
{
	struct drain *drain = context;

	drain->hooked.size = 0;
	drain->live->hook(drain->live->hook_context, header, &drain->hooked);
	if (drain->hooked.size)
		memcpy(drain_room(drain, drain->hooked.size), drain->hooked.at, drain->hooked.size);
}

static void hand_over(struct drain *drain, unsigned round)
{
	struct block *oldest = drain->filling;

	while (oldest && oldest->next)
		oldest = oldest->next;
	while (oldest && !atomic_compare_exchange_weak(&drain->handed_over, &oldest->next, drain->filling))
		;
	drain->filling = NULL;
	drain->finished_round = round;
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
	static const size_t most_backlog[RING_ROLES] = {SIZE_MAX, MAX_BACKLOG, 2 * MAX_BACKLOG, MAX_BACKLOG_FOR_WAITS};
	struct drain *drain = context;
	struct live *live = drain->live;
	AUTO_FREE struct pollfd *polls = memory_zeroed(drain->ring_count + 1, sizeof(*polls));

	polls[0] = (struct pollfd){live->stop_fd, POLLIN, 0};
	for (size_t i = 0; i < drain->ring_count; i++)
		polls[i + 1] = (struct pollfd){drain->rings[i].fd, POLLIN, 0};
	ask_to_run_promptly();
	while (!polls[0].revents) {
		poll(polls, drain->ring_count + 1, (int)live->pace_ms);

		unsigned round = live->round;
		bool has_room = live->backlog < most_backlog[drain->role] || polls[0].revents;

		for (size_t i = 0; has_room && i < drain->ring_count; i++)
			ring_consume(&drain->rings[i], &drain->scratch,
				     drain->role == RINGS_TRACKING ? take_tracking : take_sample, drain);
		if (has_room && (round != drain->finished_round || polls[0].revents))
			hand_over(drain, round);
		/* Waking for every few stacks would itself make the threads wait. */
		if (drain->role == RINGS_WAIT_STACKS)
			usleep(WAIT_STACKS_PAUSE_US);
	}
	return NULL;
}

struct live *live_start(struct sampler *sampler, tracking_hook *hook, void *context)
{
	int stop_fd = eventfd(0, EFD_CLOEXEC);

	if (stop_fd < 0) {
		explain_refused_event(
			&(struct refused_event){"dummy", &sampler->tracking, 0, errno, sampler->descriptors_needed});
		return NULL;
	}

	struct live *live = NEW(struct live);

	*live = (struct live){sampler, hook, context, .stop_fd = stop_fd, .round = 1, .pace_ms = 1};
	live_resume(live);
	return live;
}

void live_resume(struct live *live)
{
	const struct sampler *sampler = live->sampler;

	live->drains = memory_zeroed(RING_ROLES * sampler->rings[RINGS_TRACKING].rings.count, sizeof(*live->drains));
	for (enum ring_role role = 0; role < RING_ROLES; role++) {
		const struct ring_set *set = &sampler->rings[role];
		bool copies = role == RINGS_WAIT_STACKS || (role == RINGS_SAMPLES && sampler->sampling.copies_stacks);
		size_t share = role == RINGS_TRACKING ? set->rings.count : copies ? 4 : 16;

		for (size_t first = 0; first < set->rings.count; first += share)
			live->drains[live->drain_count++] = (struct drain){
				live, set->rings.at + first, MIN(set->rings.count - first, share), role, copies};
	}
	for (size_t i = 0; i < live->drain_count; i++)
		live->drains[i].thread = thread_start(run_drain, &live->drains[i]);
}

void live_set_pace(struct live *live, unsigned milliseconds)
{
	live->pace_ms = milliseconds;
}

static void queue_blocks(struct live *live, struct drain *drain)
{
	struct block *oldest = NULL, *next;
	struct record record;

	for (struct block *block = atomic_exchange(&drain->handed_over, NULL); block; block = next) {
		next = block->next;
		block->next = oldest;
		oldest = block;
	}
	for (struct block *block = oldest; block; block = next) {
		records_each (header, block->bytes, block->size)
			if (record_identify(live->sampler->recording, header, &record))
				order_push(&live->order, &record, block);
		next = block->next;
		order_close_block(&live->order, block);
		live->backlog -= BLOCK_CAPACITY;
	}
}

/*
 * Once every ring has been read again since a record came, all that led up to it has come too.
 */
void live_collect(struct live *live)
{
	bool round_is_over = true;

	for (size_t i = 0; i < live->drain_count; i++) {
		round_is_over &= live->drains[i].finished_round == live->round;
		queue_blocks(live, &live->drains[i]);
	}
	if (round_is_over) {
		order_advance(&live->order, live->seen);
		live->seen = live->order.newest;
		live->settled = live->last_round_began;
		live->last_round_began = live->round_began;
		live->round_began = sampler_now(live->sampler);
		live->round++;
	}
}

void live_pause(struct live *live)
{
	eventfd_t count;

	eventfd_write(live->stop_fd, 1);
	for (size_t i = 0; i < live->drain_count; i++) {
		pthread_join(live->drains[i].thread, NULL);
		queue_blocks(live, &live->drains[i]);
		buffer_release(&live->drains[i].scratch);
		buffer_release(&live->drains[i].hooked);
	}
	eventfd_read(live->stop_fd, &count);
	free(live->drains);
	live->drains = NULL;
	live->drain_count = 0;
}

void live_finish(struct live *live)
{
	AUTO_CLOSE int stop_fd = live->stop_fd;

	if (stop_fd < 0)
		return;
	live_pause(live);
	live->stop_fd = -1;
	order_advance(&live->order, UINT64_MAX);
}

u64 live_settled(const struct live *live)
{
	return live->settled;
}

const struct record *live_next(struct live *live)
{
	return order_pop(&live->order);
}

void live_free(struct live *live)
{
	if (!live)
		return;
	live_finish(live);
	order_release(&live->order);
	free(live);
}
