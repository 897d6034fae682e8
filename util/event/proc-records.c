#include "event/proc-records.h"

#include "base/file.h"
#include "base/text.h"
#include "data/private.h"
#include "event/proc.h"
#include "symbol/kallsyms.h"

#include <dirent.h>
#include <sys/mman.h>
#include <sys/utsname.h>

void record_sink_add(const struct record_sink *sink, const void *fixed, size_t size, const char *string)
{
	record_build(sink->out, fixed, size, string, sink->recording->events.at[0],
		     &(struct trailer){.time = sink->time});
}

static void add_comm(const struct record_sink *sink, struct task task, const char *name)
{
	struct comm_record record = {{PERF_RECORD_COMM, 0, 0}, task.pid, task.tid};

	record_sink_add(sink, &record, sizeof(record), name);
}

void proc_records_for_workload(const struct record_sink *sink, pid_t pid)
{
	add_comm(sink, (struct task){pid, pid}, "perf-exec");
}

static void add_thread(const struct record_sink *sink, struct task task)
{
	AUTO_FREE char *path = string_format("/proc/%d/task/%d/comm", task.pid, task.tid);
	AUTO_BUFFER name = {0};

	if (buffer_add_file(&name, path) || !name.size)
		return;
	name.at[name.size - 1] = '\0';
	add_comm(sink, task, name.at);
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static void add_map(const struct record_sink *sink, pid_t pid, char *line, bool data_maps)
{
	struct mmap2_record record = {{PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0}, pid, pid};
	char *at = line;

	record.start = strtoull(at, &at, 16);
	record.size = strtoull(at + !!*at, &at, 16) - record.start;
	if (strlen(at) < sizeof(" rwxp") || (at[3] != 'x' && (!data_maps || at[1] != 'r')))
		return;
	record.protection =
		(at[1] == 'r' ? PROT_READ : 0U) | (at[2] == 'w' ? PROT_WRITE : 0U) | (at[3] == 'x' ? PROT_EXEC : 0U);
	record.flags = at[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
	record.header.misc |= at[3] == 'x' ? 0 : PERF_RECORD_MISC_MMAP_DATA;
	record.offset = strtoull(at + strlen(" rwxp"), &at, 16);
	record.major = (u32)strtoul(at, &at, 16);
	record.minor = (u32)strtoul(at + !!*at, &at, 16);
	record.inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	record_sink_add(sink, &record, sizeof(record), !*at ? "//anon" : strlen(at) < 8 * KIB ? at : "//toolong");
}

static void add_maps(const struct record_sink *sink, pid_t pid, const int_vec *tids, bool data_maps)
{
	AUTO_BUFFER maps = {0};

	/* A main thread that has exited shows none, so any thread may have to speak for the process. */
	for (size_t i = 0; i < tids->count && !maps.size; i++) {
		AUTO_FREE char *path = string_format("/proc/%d/task/%d/maps", pid, tids->at[i]);

		buffer_add_file(&maps, path);
	}
	for (char *rest = maps.size ? maps.at : NULL, *line; (line = strsep(&rest, "\n"));)
		add_map(sink, pid, line, data_maps);
}

static void add_process(const struct record_sink *sink, pid_t pid, bool data_maps)
{
	AUTO_VEC int_vec tids = {0};

	proc_list_threads(pid, &tids);
	vec_each (tid, &tids)
		add_thread(sink, (struct task){pid, *tid});
	add_maps(sink, pid, &tids, data_maps);
}

void proc_records_for_target(const struct record_sink *sink, const struct target *target, bool data_maps)
{
	AUTO_VEC int_vec pids = {0};

	if (target->system_wide)
		list_numbered("/proc", "", &pids);
	vec_each (task, &target->tasks)
		if (!pids.count || *vec_last(&pids) != task->pid)
			vec_push(&pids, task->pid);
	vec_each (pid, &pids)
		add_process(sink, *pid, data_maps);
}

static void add_kernel_map(const struct record_sink *sink, struct mmap_record *record, const char *name,
			   struct build_id id)
{
	struct private_kernel_build_id identity = {record->start, id};

	if (id.size)
		private_record_build(sink->out, sink->recording, PRIVATE_KERNEL_BUILD_ID, sink->time, &identity,
				     sizeof(identity));
	record->header = (struct record_header){PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, 0};
	record->pid = -1;
	record_sink_add(sink, record, sizeof(*record), name);
}

void proc_records_for_kernel(const struct record_sink *sink, const loaded_module_vec *modules)
{
	struct kernel_reference reference = kernel_reference_in(PROC_KALLSYMS);
	AUTO_FREE char *name = string_format("[kernel.kallsyms]%s", reference.name);
	/* The true end is at the far end of kallsyms, which is slow to reach. */
	struct mmap_record record = {.start = reference.address, .size = KERNEL_EXTENT, .offset = reference.address};

	vec_each (module, modules)
		if (module->start > record.start)
			record.size = MIN(record.size, module->start - record.start);
	if (!reference.address)
		record.size = ~(record.start = BIT(63));
	add_kernel_map(&(struct record_sink){sink->out, sink->recording, 0}, &record, name,
		       sink->no_kernel_build_id ? (struct build_id){0} : running_kernel_build_id());
}

char *modules_folder(void)
{
	struct utsname system = {0};

	uname(&system);
	return string_format("/lib/modules/%s", system.release);
}

static char *module_path(const char *name, const char *index)
{
	AUTO_FREE char *folder = modules_folder();
	size_t length = strlen(name);

	/* Each line starts with "PATH/NAME.ko[.xz]:", where the file may have dashes for underscores. */
	for (const char *line = index, *colon; (colon = strchr(line, ':')); line = strchrnul(colon, '\n')) {
		const char *slash = memrchr(line, '/', (size_t)(colon - line));
		size_t same = 0;

		while (slash && same < length && (slash[1 + same] == '-' ? '_' : slash[1 + same]) == name[same])
			same++;
		line += *line == '\n';
		if (slash && same == length && starts_with(slash + 1 + same, ".ko"))
			return string_format("%s/%.*s", folder, (int)(colon - line), line);
	}
	return string_format("[%s]", name);
}

void proc_records_for_module(const struct record_sink *sink, const struct loaded_module *module, const char *index)
{
	AUTO_FREE char *path = module_path(module->name, index);
	struct mmap_record record = {.tid = sink->time ? -1 : 0, .start = module->start, .size = module->size};

	add_kernel_map(sink, &record, path, module->build_id);
}

void proc_records_for_gone_module(const struct record_sink *sink, const struct loaded_module *module)
{
	add_kernel_map(sink, &(struct mmap_record){.tid = -1, .start = module->start, .size = module->size},
		       NO_MODULE_NAME, (struct build_id){0});
}

void proc_records_for_sections(const struct record_sink *sink, const char *path, u64 start, const struct build_id *id)
{
	AUTO_FREE char *name = module_name_from_path(path);
	AUTO_FREE char *folder = string_format("/sys/module/%s/sections", name);
	struct build_id running = running_module_build_id(name);
	DIR *entries = build_id_matches(id, &running) ? opendir(folder) : NULL;
	AUTO_BUFFER payload = {0};
	bool starts_here = false;

	buffer_add_u64(&payload, start);
	for (struct dirent *entry; entries && payload.size < 60 * KIB && (entry = readdir(entries));) {
		AUTO_FREE char *line = read_line("%s/%s", folder, entry->d_name);
		u64 address = 0;

		if (line && parse_u64(line, 16, &address) && address) {
			buffer_add_u64(&payload, address);
			buffer_add_terminated(&payload, entry->d_name);
		}
		starts_here |= address == start;
	}
	if (entries)
		closedir(entries);
	if (starts_here)
		private_record_build(sink->out, sink->recording, PRIVATE_MODULE_SECTIONS, sink->time, payload.at,
				     payload.size);
}
