#include "session/threads.h"

#include "base/text.h"

static struct process *process_new(struct threads *threads, s32 pid)
{
	struct process *process = NEW(struct process);

	process->pid = pid;
	table_get(&threads->by_pid, pid)->process = process;
	return process;
}

static void leave_process(struct threads *threads, struct process *process)
{
	if (!process || --process->threads)
		return;

	__auto_type entry = table_find(&threads->by_pid, process->pid);

	if (entry && entry->process == process)
		table_remove(&threads->by_pid, entry);
	map_groups_put(process->maps);
	free(process);
}

static void join_process(struct threads *threads, struct thread *thread, s32 pid)
{
	__auto_type entry = table_find(&threads->by_pid, pid);
	struct process *process = entry ? entry->process : process_new(threads, pid);

	process->threads++;
	leave_process(threads, thread->process);
	thread->process = process;
}

static void set_comm(struct threads *threads, struct thread *thread, const char *name)
{
	AUTO_BUFFER printable = {0};

	buffer_add_printable(&printable, name);
	thread->comm = intern(&threads->comms, printable.at, printable.size);
}

static void forget(struct threads *threads, s32 tid)
{
	__auto_type entry = table_find(&threads->by_tid, tid);

	if (!entry)
		return;
	leave_process(threads, entry->thread->process);
	free(entry->thread);
	table_remove(&threads->by_tid, entry);
	threads->last_found = NULL;
}

static void set_default_comm(struct threads *threads, struct thread *thread)
{
	AUTO_FREE char *number = string_format(":%d", thread->tid);

	set_comm(threads, thread, thread->tid ? number : "swapper");
}

static struct thread *add_thread(struct threads *threads, s32 pid, s32 tid)
{
	struct thread *thread = NEW(struct thread);

	thread->tid = tid;
	thread->named = !tid;
	join_process(threads, thread, pid);
	table_get(&threads->by_tid, tid)->thread = thread;
	return thread;
}

struct thread *threads_find_or_add(struct threads *threads, s32 pid, s32 tid)
{
	__auto_type entry = table_find(&threads->by_tid, tid);
	struct thread *thread = entry ? entry->thread : add_thread(threads, pid, tid);

	if (!entry)
		set_default_comm(threads, thread);
	else if (thread->process->pid != pid && pid != -1)
		join_process(threads, thread, pid);
	return threads->last_found = thread;
}

void threads_apply_comm(struct threads *threads, const struct comm_record *record)
{
	struct thread *thread = threads_get(threads, record->pid, record->tid);

	set_comm(threads, thread, record->name);
	thread->named = true;
	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		/* Any thread may exec, and it then takes over the id of the leader, which has just exited. */
		thread->exited_at = 0;
		map_groups_put(thread->process->maps);
		thread->process->maps = NULL;
		thread->process->maps_version = thread->process->names_version = 0;
		thread->process->jit = NULL;
	}
}

void threads_apply_fork(struct threads *threads, const struct task_record *record)
{
	if (record->tid == record->parent_tid)
		return;

	const struct thread *parent = threads_get(threads, record->parent_pid, record->parent_tid);

	/* The id may have been someone else's. */
	forget(threads, record->tid);
	if (record->pid != record->parent_pid) {
		struct process *process = process_new(threads, record->pid);

		/* A fork made up from /proc carries this flag, and is followed by the child's own maps. */
		if (!(record->header.misc & PERF_RECORD_MISC_FORK_EXEC)) {
			process->maps = map_groups_share(parent->process->maps);
			process->maps_version = parent->process->maps_version;
			process->names_version = parent->process->names_version;
		}
	}

	struct thread *child = add_thread(threads, record->pid, record->tid);

	child->comm = parent->comm;
	child->named = parent->named;
	if (!parent->named)
		set_default_comm(threads, child);
}

void threads_apply_exit(struct threads *threads, const struct task_record *record)
{
	s32 *slot = &threads->exited[threads->exits++ % EXITED_THREADS_KEPT];
	__auto_type oldest = threads->exits > EXITED_THREADS_KEPT ? table_find(&threads->by_tid, *slot) : NULL;

	if (oldest && oldest->thread->exited_at && *slot != record->tid)
		forget(threads, *slot);
	*slot = record->tid;
	threads_get(threads, record->pid, record->tid)->exited_at =
		record->header.size >= sizeof(*record) ? MAX(record->time, 1) : 1;
}

void threads_release(struct threads *threads)
{
	while (threads->by_tid.count)
		forget(threads, vec_last(&threads->by_tid)->key);
	table_release(&threads->by_tid);
	table_release(&threads->by_pid);
	interner_release(&threads->comms);
}

/* Only such a program has no file and no vdso above 4 GiB. Its stack, if executable, is first reported up there. */
bool process_is_32_bit(const struct process *process)
{
	for (size_t i = process->maps ? process->maps->maps.count : 0; i--;)
		if (process->maps->maps.at[i].dso->kind != DSO_ANONYMOUS)
			return process->maps->maps.at[i].start < BIT(32);
	return false;
}
