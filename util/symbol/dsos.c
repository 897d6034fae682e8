#include "symbol/dsos.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/workers.h"
#include "symbol/cache.h"
#include "symbol/elf-symbols.h"
#include "symbol/embedded.h"
#include "symbol/kallsyms.h"
#include "symbol/running-kernel.h"

#include <sys/utsname.h>

/* Upstream takes a second or so to finish a file after its last record. */
#define FINISHING_TIME (3 * NS_PER_SECOND)

enum { MOST_EXPLANATIONS = 12 };

const char *explain_unusable_vmlinux(struct arena *arena, const char *path)
{
	return arena_format(arena,
			    "cannot use -k %s: %s; it should be the kernel's ELF file, vmlinux rather than vmlinuz",
			    path, strerror(errno));
}

int symbol_options_check(const struct symbol_options *options)
{
	struct stat status;

	if (options->symfs && (stat(options->symfs, &status) || !S_ISDIR(status.st_mode)))
		return error("--symfs %s is not a folder; name one that holds the recorded machine's files",
			     options->symfs);
	if (options->vmlinux) {
		AUTO_ARENA arena = {0};
		AUTO_ELF_FILE *file = elf_file_open(options->vmlinux);

		if (!file)
			return error("%s", explain_unusable_vmlinux(&arena, options->vmlinux));
	}
	if (options->kallsyms) {
		AUTO_CLOSE int fd = open_regular(options->kallsyms);

		if (fd < 0)
			return error_errno("cannot read --kallsyms %s, which should be a copy of /proc/kallsyms",
					   options->kallsyms);
	}
	return 0;
}

static void find_origin(struct dsos *dsos)
{
	const char *hostname = recording_feature_string(dsos->recording, FEATURE_HOSTNAME);
	struct utsname here;

	dsos->release = recording_feature_string(dsos->recording, FEATURE_OSRELEASE);
	if (strchr(dsos->release, '/') || dsos->release[0] == '.')
		dsos->release = "";
	if (!*hostname || uname(&here))
		return;
	dsos->origin = string_equal(hostname, here.nodename) ? ORIGIN_HERE : ORIGIN_ELSEWHERE;
	dsos->same_kernel_release = dsos->origin == ORIGIN_HERE && string_equal(dsos->release, here.release);
}

static void find_times(struct dsos *dsos)
{
	struct cursor times = recording_feature(dsos->recording, FEATURE_SAMPLE_TIME);
	struct cursor clock = recording_feature(dsos->recording, FEATURE_CLOCK_DATA);
	u64 first = cursor_u64(&times), last = cursor_u64(&times);

	cursor_take(&clock, 2 * sizeof(u32));

	u64 wall = cursor_u64(&clock), then = cursor_u64(&clock);
	u64 ended = MAX(last, dsos->recording->last_exit);

	dsos->clock_origin = clock.overrun ? dsos->recording->written_at + FILE_TIME_TICK - ended : wall - then;
	dsos->began = clock.overrun ? dsos->clock_origin + first - FINISHING_TIME : wall;
	dsos->fingerprint = hash_mix(first, last);
	dsos->knows_times = !clock.overrun || (last && dsos->recording->written_at);
}

void dsos_init(struct dsos *dsos, const struct recording *recording, const struct symbol_options *options)
{
	*dsos = (struct dsos){
		.recording = recording,
		.options = *options,
		.cache = options->symfs ? string_format("%s/.debug", options->symfs) : cache_root(),
		.kallsyms_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	debuginfod_init(&dsos->servers, options->may_download);
	find_origin(dsos);
	find_times(dsos);
}

void dsos_release(struct dsos *dsos)
{
	vec_each (dso, &dsos->all)
		dso_free(*dso);
	for (int source = 0; source < KALLSYMS_SOURCES; source++)
		kallsyms_free(dsos->kallsyms[source]);
	vec_each (entry, &dsos->embedded)
		embedded_free(entry->embedded);
	table_release(&dsos->embedded);
	vec_release(&dsos->all);
	interner_release(&dsos->keys);
	interner_release(&dsos->paths);
	free(dsos->cache);
}

static const char *short_name_of(struct dso *dso)
{
	const char *pid = dso->kind == DSO_ANONYMOUS ? after_prefix(dso->path, "/tmp/perf-") : NULL;

	if (pid)
		return arena_format(&dso->arena, "[JIT] tid %.*s", (int)strcspn(pid, "."), pid);
	if (dso->kind == DSO_MODULE) {
		AUTO_FREE char *name = module_name_from_path(dso->path);

		return arena_format(&dso->arena, "[%s]", name);
	}
	return path_basename(dso->path);
}

struct dso *dsos_get(struct dsos *dsos, const struct dso_key *key)
{
	const u64 numbers[] = {key->kind, (u8)key->level, key->base, key->size};
	AUTO_BUFFER bytes = {0};

	buffer_add(&bytes, numbers, sizeof(numbers));
	buffer_add(&bytes, &key->identity, sizeof(key->identity));
	buffer_add_string(&bytes, key->path);

	u32 id = intern(&dsos->keys, bytes.at, bytes.size);

	if (id < dsos->all.count)
		return dsos->all.at[id];

	struct dso *dso = NEW(struct dso);

	*dso = (struct dso){
		.dsos = dsos,
		.id = id,
		.path_id = intern(&dsos->paths, key->path, strlen(key->path)),
		.kind = key->kind,
		.level = key->level,
		.identity = key->identity,
		.mapped_at = key->time,
		.base = key->base,
		.size = key->size,
	};
	dso->path = dsos->paths.items.at[dso->path_id].bytes;
	dso->long_name = arena_printable(&dso->arena, dso->path);
	dso->short_name = arena_printable(&dso->arena, short_name_of(dso));
	vec_push(&dsos->all, dso);
	return dso;
}

static bool lists(const struct recorded_build_id *entry, const struct dso *dso)
{
	if (dso->kind == DSO_KERNEL)
		return entry->cpumode == PERF_RECORD_MISC_KERNEL && entry->path[0] != '[' ?
			       starts_with(path_basename(entry->path), "vmlinu") :
			       string_equal(entry->path, dso->path);
	if (dso->kind == DSO_VDSO && dso->size)
		return string_equal(entry->path, "[vdso32]");
	return string_equal(entry->path, dso->path);
}

struct build_id dsos_listed_build_id(const struct dsos *dsos, const struct dso *dso)
{
	/* In a stream the latest entry is the one that goes with the mapping. */
	for (size_t i = dsos->recording->build_ids.count; i--;)
		if (lists(&dsos->recording->build_ids.at[i], dso))
			return dsos->recording->build_ids.at[i].id;
	return (struct build_id){0};
}

struct downloading {
	VEC(struct dso *) dsos;
	bool for_lines;
};

static void download_for(void *context, size_t index)
{
	const struct downloading *downloading = context;
	struct dso *dso = downloading->dsos.at[index];

	if (dso_image(dso) && (downloading->for_lines || !elf_has_symtab(dso->image)))
		dso_debug_file(dso, true);
}

void dsos_download_ahead(struct dsos *dsos, bool for_lines)
{
	struct downloading downloading = {.for_lines = for_lines};

	for (size_t i = 0; dsos->servers.enabled && i < dsos->recording->build_ids.count; i++) {
		const struct recorded_build_id *entry = &dsos->recording->build_ids.at[i];
		size_t count = dsos->all.count;

		/* The base sets it apart from the dso that a mapping gives, which may be in use by another thread. */
		if (entry->cpumode == PERF_RECORD_MISC_USER && entry->path[0] == '/')
			dsos_get(dsos,
				 &(struct dso_key){DSO_FILE, '.', entry->path, {.build_id = entry->id}, .base = 1});
		if (dsos->all.count > count)
			vec_push(&downloading.dsos, *vec_last(&dsos->all));
	}
	wait_in_parallel(downloading.dsos.count, download_for, &downloading);
	vec_release(&downloading.dsos);
}

struct embedded *dsos_embedded(struct dsos *dsos, u32 number)
{
	struct embedded **embedded = &table_get(&dsos->embedded, number)->embedded;

	return *embedded = *embedded ? *embedded : NEW(struct embedded);
}

/* NULL if all is well. The caller frees it. */
static char *explanation_of(const struct dso *dso, bool lines_wanted)
{
	bool has_all_it_needs =
		dso->embedded && !dso->missed && !dso->image && !dso->jit && (!lines_wanted || dso->embedded->details);

	if (!dso->hit)
		return NULL;
	if (dso->problem && !has_all_it_needs)
		return string_format("%s: %s", dso->long_name, dso->problem);
	if (dso->lacks_names && dso->jit)
		return string_format("%s (process %d) ran generated code that has no names; %s", dso->jit->command,
				     dso->jit->pid, jit_code_advice(dso->jit));
	return dso->lacks_names ?
		       string_format(
			       "%s: it is stripped, so some functions are shown by address; install its debug symbols",
			       dso->long_name) :
		       NULL;
}

int dsos_explain_missing_names(const struct dsos *dsos, bool lines_wanted)
{
	size_t count = 0;
	int status = 0;

	vec_each (dso, &dsos->all) {
		AUTO_FREE char *explanation = explanation_of(*dso, lines_wanted);

		if ((*dso)->damaged_details)
			status = error("the code and lines of %s in the recording are damaged, and were left out; "
				       "export or copy it again",
				       (*dso)->long_name);
		if (explanation && ++count <= MOST_EXPLANATIONS)
			warning("%s", explanation);
		else if (explanation)
			verbose("warning: %s", explanation);
	}
	if (count > MOST_EXPLANATIONS)
		warning("%zu more files lack names; -v lists them", count - MOST_EXPLANATIONS);
	return status;
}
