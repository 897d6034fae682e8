#include "record/jit-watch.h"

#include "base/clock.h"
#include "base/guarded.h"
#include "base/workers.h"
#include "event/proc.h"
#include "symbol/jit-code.h"
#include "symbol/locate.h"

#include <time.h>

/* A process's samples have all been through within this of its exit. */
#define LINGER (2 * NS_PER_SECOND)

enum { MOST_PROCESSES = 1024 };

void jit_watch_init(struct jit_watch *watch)
{
	*watch = (struct jit_watch){.lock = PTHREAD_MUTEX_INITIALIZER};
}

static void forget(struct jit_watch *watch, struct jit_process *process)
{
	cleanup_close(&process->tmp);
	cleanup_close(&process->dump);
	cleanup_close(&process->map);
	table_remove(&watch->processes, process);
}

void jit_watch_release(struct jit_watch *watch)
{
	while (watch->processes.count)
		forget(watch, watch->processes.at);
	table_release(&watch->processes);
}

static u64 start_time(s32 pid)
{
	AUTO_BUFFER stat = {0};
	const char *ticks = proc_stat_field(&stat, pid, 0, STAT_START_TIME);

	return clock_ns(CLOCK_REALTIME) -
	       (*ticks ? clock_ns(CLOCK_BOOTTIME) - proc_ticks_ns(strtoull(ticks, NULL, 10)) : NS_PER_SECOND);
}

static struct jit_process *process_for(struct jit_watch *watch, const struct mapping *mapping)
{
	struct jit_process *process = table_find(&watch->processes, mapping->pid);

	if (process && process->exited)
		forget(watch, process);
	else if (process || watch->processes.count == MOST_PROCESSES)
		return process;

	AUTO_FREE char *tmp_path = string_format("/proc/%d/root/tmp", mapping->tid);
	s64 own_pid = proc_status_number(mapping->pid, "NStgid", true),
	    user = proc_status_number(mapping->pid, "Uid", true);
	bool alive = user >= 0;

	process = table_get(&watch->processes, mapping->pid);
	process->tmp = open(alive ? tmp_path : "/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	process->dump = process->map = -1;
	process->own_pid = own_pid < 0 ? mapping->pid : own_pid;
	process->user = alive ? user : geteuid();
	process->started = start_time(mapping->pid);
	return process;
}

static void open_dump(struct jit_process *process, const struct mapping *mapping)
{
	AUTO_FREE char *inside = string_format("/proc/%d/root%s", mapping->tid, mapping->path);
	const char *routes[] = {inside, mapping->path};

	for (size_t i = 0; i < ARRAY_SIZE(routes) && process->dump < 0; i++) {
		AUTO_CLOSE int fd = open_stored(routes[i]);

		if (fd >= 0 && is_mapped_inode(fd, &mapping->identity))
			process->dump = take_fd(&fd);
	}
}

void jit_watch_see(struct jit_watch *watch, const struct record *record)
{
	const struct task_record *task = (const void *)record->header;

	HOLD(&watch->lock);
	if (record->header->type == PERF_RECORD_EXIT && task->pid == task->tid) {
		struct jit_process *process = table_find(&watch->processes, task->pid);

		if (process)
			process->exited = record->time;
	} else if (record->header->type == PERF_RECORD_MMAP2) {
		struct mapping mapping = mapping_from_record(record->header);
		bool is_dump = mapping_is_jitdump(&mapping);
		struct jit_process *process =
			is_dump || mapping_is_generated_code(&mapping) ? process_for(watch, &mapping) : NULL;

		if (process && is_dump)
			open_dump(process, &mapping);
	}
}

/* Root must not be led to put some other file's lines into a recording, nor an earlier process's. */
static int open_map(const struct jit_process *process)
{
	AUTO_FREE char *name = string_format("perf-%" PRId64 ".map", process->own_pid);
	struct stat status;

	if (fstatat(process->tmp, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode) ||
	    (status.st_uid && status.st_uid != process->user) ||
	    (status.st_uid != process->user && status.st_nlink > 1) ||
	    timespec_ns(status.st_mtim) + 20 * NS_PER_MS < process->started)
		return -1;
	return openat(process->tmp, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static void close_logs(struct jit_code *jit)
{
	for (int format = 0; format < JIT_FORMATS; format++)
		if (jit->logs[format].opened)
			cleanup_close(&(int){take_fd(&jit->logs[format].fd)});
}

/* An entry with no time of its own was written at some time since the last poll, and before its code ran. */
static bool poll_process(struct jit_process *process, struct dso *dso, u64 last_poll)
{
	struct jit_code *jit = dso->jit;
	size_t before = jit->placements.count;

	if (process->dump >= 0 && jit->dump_path)
		jit_log_open(dso, JIT_DUMP, take_fd(&process->dump), 0);
	if (process->map >= 0 && process->dump < 0 && !jit->logs[JIT_DUMP].opened)
		jit_log_open(dso, JIT_MAP, take_fd(&process->map), jit->polled ? last_poll : 0);
	jit_log_read(dso, jit->logs[JIT_DUMP].opened ? JIT_DUMP : JIT_MAP, last_poll);
	jit->polled = true;
	return jit->placements.count != before;
}

bool jit_watch_poll(struct jit_watch *watch, struct session *session, u64 now)
{
	bool grew = false;

	HOLD(&watch->lock);
	for (size_t i = watch->processes.count; i--;) {
		struct jit_process *process = &watch->processes.at[i];
		__auto_type known = table_find(&session->threads.by_pid, process->key);

		/* Not waiting for the session, since a runtime may delete the file as it exits. */
		if (!process->has_log && process->dump < 0)
			process->map = open_map(process);
		process->has_log |= process->map >= 0 || process->dump >= 0;
		if (known && known->process->jit)
			process->dso = known->process->jit;
		if (process->dso)
			grew |= poll_process(process, process->dso, watch->polled_at);
		if (process->exited && process->exited + LINGER < session->time) {
			if (process->dso)
				close_logs(process->dso->jit);
			forget(watch, process);
		}
	}
	watch->polled_at = now ? now : watch->polled_at;
	return grew;
}
