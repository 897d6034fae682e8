#include "record/waits.h"

#include "event/proc.h"
#include "record/sleeper.h"

/* A wait that has lasted this long may well go on, so a look at the thread is likely to find it in it. */
#define WORTH_A_LOOK (10 * NS_PER_MS)

enum { MOST_LOOKS_AT_A_TIME = 64 };

enum activity {
	RUNNING,
	BLOCKED,
	PREEMPTED,
	/* These are for a thread that has not switched since sampling began. */
	UNSEEN,
	SEEN_ASLEEP,
	SEEN_RUNNABLE,
};

struct waiter {
	s32 key; /* tid */
	s32 pid, cpu;
	enum activity activity;
	u64 since;
	u64_vec chain; /* as it left the CPU; empty if that was dropped */
	bool is_whole, of_kernel;
	struct sleeper sleeper; /* for a user stack that is missing or cut */
};

static void forget(struct waits *waits, struct waiter *waiter)
{
	vec_release(&waiter->chain);
	vec_release(&waiter->sleeper.chain);
	table_remove(&waits->threads, waiter);
}

void waits_release(struct waits *waits)
{
	while (waits->threads.count)
		forget(waits, vec_last(&waits->threads));
	table_release(&waits->threads);
	buffer_release(&waits->record);
	buffer_release(&waits->stack);
}

void waits_describe_event(struct event *event)
{
	struct perf_event_attr *attr = &event->attr;

	/* Upstream's own off-CPU samples have this config, and their length as their period. */
	attr->config = PERF_COUNT_SW_BPF_OUTPUT;
	attr->sample_type |= PERF_SAMPLE_PERIOD;
	attr_drop_user_dump(attr);
}

static void add_chain(struct waits *waits, const struct waiter *waiter, u64 mark, u64 end)
{
	static const u64 missing[] = {(u64)PERF_CONTEXT_USER, TRUNCATION_MARK};
	const struct sleeper *sleeper = &waiter->sleeper;
	/* What was read from the thread is of this wait only if the wait outlasted the reading. */
	bool was_read = sleeper->chain.count && sleeper->read_at <= end;
	struct buffer *out = &waits->record;
	size_t start = out->size;

	buffer_add_u64(out, 0);
	buffer_add_u64(out, (u64)PERF_CONTEXT_USER);
	buffer_add_u64(out, mark);
	buffer_add(out, waiter->chain.at,
		   (was_read ? chain_kernel_part(waiter->chain.at, waiter->chain.count) : waiter->chain.count) *
			   sizeof(u64));
	if (was_read)
		buffer_add(out, sleeper->chain.at, sleeper->chain.count * sizeof(u64));
	else if (!waiter->chain.count)
		buffer_add(out, missing, sizeof(missing));
	if (out->size > RECORD_MAX_ALIGNED_SIZE) {
		out->size = RECORD_MAX_ALIGNED_SIZE - sizeof(u64);
		buffer_add_u64(out, TRUNCATION_MARK);
	}
	*(loose_u64 *)(out->at + start) = (out->size - start) / sizeof(u64) - 1;
	if (!was_read && !waiter->chain.count)
		*(waiter->activity > UNSEEN ? &waits->totals->unread : &waits->totals->dropped) += end - waiter->since;
	else if (*(loose_u64 *)(out->at + out->size - sizeof(u64)) == TRUNCATION_MARK)
		waits->totals->truncated += end - waiter->since;
}

/* Writes the wait up to `end`, from where it may go on. */
static void write_wait(struct waits *waits, struct waiter *waiter, u64 end)
{
	struct event *event = waits->transcriber->writer->recording->events.at[waits->sampler->waits->index];
	bool preempted =
		waiter->activity == PREEMPTED || (waiter->activity == SEEN_RUNNABLE && waiter->sleeper.read_at <= end);
	const struct PACKED {
		struct record_header header;
		u64 id, ip;
		s32 pid, tid;
		u64 time;
	} start = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER},
		   event->ids.at[0],
		   preempted ? PREEMPTED_MARK : BLOCKED_MARK,
		   waiter->pid,
		   waiter->key,
		   MAX(end, waits->transcriber->session->time)};
	struct buffer *out = &waits->record;
	struct sample sample;

	if (end <= waiter->since)
		return;
	out->size = 0;
	buffer_add(out, &start, sizeof(start));
	if (event->attr.sample_type & PERF_SAMPLE_CPU)
		buffer_add(out, (u32[]){(u32)waiter->cpu, 0}, sizeof(u64));
	buffer_add_u64(out, end - waiter->since);
	add_chain(waits, waiter, start.ip, end);
	((struct record_header *)out->at)->size = (u16)out->size;
	*(preempted ? &waits->totals->preempted : &waits->totals->blocked) += end - waiter->since;
	waiter->since = end;

	struct record record = {start.time, (const void *)out->at, event};

	sample_decode(&record, &sample);
	transcriber_take_sample(waits->transcriber, &record, &sample);
}

static void drop_stack(struct waiter *waiter)
{
	waiter->chain.count = waiter->sleeper.chain.count = 0;
	waiter->sleeper.read_at = waiter->sleeper.registers.abi = 0;
	waiter->is_whole = false;
}

static void set_activity(struct waiter *waiter, enum activity activity, u64 since)
{
	waiter->activity = activity;
	waiter->since = since;
	drop_stack(waiter);
}

static bool is_within_span(const struct waits *waits, u64 time)
{
	return waits->began && time >= waits->began && (!waits->ended || time <= waits->ended);
}

/*
 * NULL for our own threads, for the kernel's, whose waits for work would drown all the others, and for one on its way
 * out, whose last switch begins no wait.
 */
static struct waiter *waiter_of(struct waits *waits, s32 pid, s32 tid)
{
	static pid_t own_pid;

	own_pid = own_pid ?: getpid();
	if (tid <= 0 || pid == own_pid || threads_get(&waits->transcriber->session->threads, pid, tid)->exited_at)
		return NULL;

	struct waiter *waiter = table_get(&waits->threads, tid);

	if (waiter->pid != pid)
		waiter->of_kernel = waits->sampler->target->system_wide && is_kernel_thread(pid);
	waiter->pid = pid;
	return waiter->of_kernel ? NULL : waiter;
}

enum stack_outcome waits_take_stack(struct waits *waits, const struct sample *sample)
{
	struct waiter *waiter = is_within_span(waits, sample->time) ? waiter_of(waits, sample->pid, sample->tid) : NULL;
	enum stack_outcome outcome = STACK_WHOLE;

	if (!waiter)
		return outcome;
	drop_stack(waiter);
	outcome = chains_join(&waits->transcriber->frames.chains,
			      session_thread_of(waits->transcriber->session, sample), sample, &waiter->chain);
	waiter->is_whole = outcome != STACK_TOO_DEEP && outcome != STACK_HOLE;
	if (!waiter->is_whole)
		sleeper_keep_registers(&waiter->sleeper, &sample->user_registers);
	/* The unwinder leaves room for the deepest stack, which thousands of threads cannot each have. */
	waiter->chain.capacity = waiter->chain.count + 1;
	waiter->chain.at = memory_resize(waiter->chain.at, waiter->chain.capacity, sizeof(u64));
	return outcome;
}

static void take_switch(struct waits *waits, const struct record *record)
{
	u16 misc = record->header->misc;
	struct sample trailer;

	sample_decode_trailer(record, &trailer);

	struct waiter *waiter = waiter_of(waits, trailer.pid, trailer.tid);

	if (waiter && misc & PERF_RECORD_MISC_SWITCH_OUT) {
		waiter->activity = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? PREEMPTED : BLOCKED;
		waiter->since = record->time;
		waiter->cpu = trailer.cpu;
		waiter->sleeper.chain.count = waiter->sleeper.read_at = 0;
	} else if (waiter) {
		if (waiter->activity != RUNNING)
			write_wait(waits, waiter, record->time);
		set_activity(waiter, RUNNING, 0);
	}
}

void waits_take(struct waits *waits, const struct record *record)
{
	const struct task_record *task = (const void *)record->header;
	const struct sampler *sampler = waits->sampler;
	u32 type = record->header->type;
	struct waiter *waiter;

	if (record->event == sampler->waits && (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) &&
	    is_within_span(waits, record->time))
		take_switch(waits, record);
	else if (type == PERF_RECORD_FORK && (sampler->tracking.inherit || sampler->target->system_wide) &&
		 (waiter = waiter_of(waits, task->pid, task->tid)))
		set_activity(waiter, record->time < waits->began ? UNSEEN : RUNNING, waits->began);
	else if (type == PERF_RECORD_EXIT && (waiter = table_find(&waits->threads, task->tid)))
		forget(waits, waiter);
}

static void look_at(struct waits *waits, struct waiter *waiter)
{
	const struct thread *thread = threads_get(&waits->transcriber->session->threads, waiter->pid, waiter->key);

	if (waiter->activity == UNSEEN) {
		enum thread_state state = thread_state(waiter->pid, waiter->key);

		waiter->activity = state == THREAD_ASLEEP   ? SEEN_ASLEEP :
				   state == THREAD_RUNNABLE ? SEEN_RUNNABLE :
							      RUNNING;
	}
	sleeper_read(&waiter->sleeper, thread, &waits->transcriber->frames.chains.unwinder, &waits->stack);
	waiter->sleeper.read_at = sampler_now(waits->sampler);
}

static void add_first_threads(struct waits *waits)
{
	const struct threads *threads = &waits->transcriber->session->threads;

	vec_each (task, &waits->sampler->reached)
		waiter_of(waits, task->pid, task->tid);
	for (size_t i = 0; waits->sampler->target->system_wide && i < threads->by_tid.count; i++)
		waiter_of(waits, threads->by_tid.at[i].thread->process->pid, threads->by_tid.at[i].key);
}

void waits_begin(struct waits *waits, u64 now)
{
	const struct sampler *sampler = waits->sampler;

	if (!waits->began && (!sampler_starts_at_exec(sampler) || sampler->sampling.delayed))
		add_first_threads(waits);
	waits->began = now;
	waits->ended = 0;
	vec_each (waiter, &waits->threads) {
		if (waiter->of_kernel)
			continue;
		set_activity(waiter, UNSEEN, now);
		look_at(waits, waiter);
	}
}

void waits_end(struct waits *waits, u64 now)
{
	waits->ended = waits->ended ?: now;
}

static bool is_waiting_at(const struct waiter *waiter, u64 time)
{
	return waiter->activity == BLOCKED || waiter->activity == PREEMPTED ||
	       (waiter->activity == SEEN_ASLEEP && waiter->sleeper.read_at <= time);
}

void waits_close(struct waits *waits)
{
	vec_each (waiter, &waits->threads) {
		if (is_waiting_at(waiter, waits->ended))
			write_wait(waits, waiter, waits->ended);
		set_activity(waiter, RUNNING, 0);
	}
}

void waits_check(struct waits *waits, u64 settled, u64 long_wait)
{
	int looks_left = MOST_LOOKS_AT_A_TIME;

	/* Records come in order, so all are taken up to the last one too. */
	settled = MAX(settled, waits->transcriber->session->time);
	if (!is_within_span(waits, settled))
		return;
	vec_each (waiter, &waits->threads) {
		bool lacks_stack =
			!waiter->is_whole && !waiter->sleeper.read_at && waiter->since + WORTH_A_LOOK <= settled;

		if (is_waiting_at(waiter, settled) && waiter->since + long_wait <= settled)
			write_wait(waits, waiter, settled);
		if (waiter->activity == UNSEEN || (waiter->activity == BLOCKED && lacks_stack && looks_left-- > 0))
			look_at(waits, waiter);
	}
}
