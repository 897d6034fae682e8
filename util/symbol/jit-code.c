#include "symbol/jit-code.h"

#include "base/clock.h"
#include "base/guarded.h"
#include "base/text.h"
#include "symbol/cache.h"
#include "symbol/dsos.h"
#include "symbol/embedded.h"
#include "symbol/map-groups.h"

#include <sys/uio.h>
#include <xxhash.h>

enum { INDEX_SHIFT = 32, FORMAT_SHIFT = 60 };

void jit_code_free(struct jit_code *jit)
{
	if (!jit)
		return;
	for (int format = 0; format < JIT_FORMATS; format++) {
		if (jit->logs[format].opened)
			cleanup_close(&jit->logs[format].fd);
		vec_release(&jit->logs[format].functions);
	}
	vec_release(&jit->placements);
	vec_release(&jit->belated);
	map_groups_put(jit->current);
	map_groups_put(jit->last);
	free(jit);
}

u64 jit_code_add_function(struct jit_code *jit, enum jit_format format, const struct jit_function *function)
{
	vec_push(&jit->logs[format].functions, *function);
	return (u64)(format + 1) << FORMAT_SHIFT | (jit->logs[format].functions.count - 1) << INDEX_SHIFT;
}

static bool replaces_any(const struct map_groups *groups, const struct placement *placement)
{
	size_t below = groups ? vec_count_up_to(&groups->maps, range_end(placement->start, placement->size) - 1) : 0;

	return below && groups->maps.at[below - 1].end > placement->start;
}

void jit_code_add_placement(struct jit_code *jit, struct placement placement)
{
	bool follows_belated = jit->belated.count && vec_last(&jit->belated)->learned_at == jit->now;

	if (jit->logs[JIT_DUMP].has_times && placement.time <= jit->now &&
	    (follows_belated || replaces_any(jit->current, &placement)))
		vec_push(&jit->belated, {placement, jit->now});
	vec_push(&jit->placements, placement);
}

static const placement_vec *placements_of(const struct dso *dso)
{
	return dso->jit->uses_embedded ? &dso->embedded->placements : &dso->jit->placements;
}

static void place(struct dso *dso, struct map_groups **groups, const placement_vec *placements, size_t index)
{
	const struct placement *placement = &placements->at[index];

	dso->jit->reuses_addresses |= replaces_any(*groups, placement);
	map_groups_insert(groups,
			  &(struct map){placement->start, range_end(placement->start, MIN(placement->size, UINT32_MAX)),
					index << INDEX_SHIFT, dso});
}

/*
 * Applies those from `*applied` up to `end`. Inserting below others is slow in a large map, so they go by address,
 * and in their own order only where they overlap.
 */
static void place_up_to(struct dso *dso, struct map_groups **groups, const placement_vec *placements, size_t *applied,
			size_t end)
{
	AUTO_VEC VEC(struct { u64 start, index; }) pending = {0};
	AUTO_VEC u64_vec overlapping = {0};
	u64 reach = 0;

	for (; *applied < end; ++*applied)
		vec_push(&pending, {placements->at[*applied].start, *applied});
	vec_sort_by_key(&pending);
	vec_each (next, &pending) {
		vec_push(&overlapping, next->index);
		reach = MAX(reach, range_end(next->start, placements->at[next->index].size));
		if (next != vec_last(&pending) && next[1].start < reach)
			continue;
		vec_sort_by_key(&overlapping);
		vec_each (index, &overlapping)
			place(dso, groups, placements, *index);
		overlapping.count = 0;
	}
}

bool jit_code_advance(struct dso *dso, u64 time)
{
	struct jit_code *jit = dso->jit;

	if (unlikely(dso->embedded && !jit->uses_embedded && !jit->applied))
		jit->uses_embedded = true;
	if (jit->uses_embedded)
		embedded_advance(dso->embedded, time);

	const placement_vec *placements = placements_of(dso);
	size_t end = jit->applied;

	jit->now = time;
	while (end < placements->count && placements->at[end].time <= time)
		end++;
	if (end == jit->applied)
		return false;
	place_up_to(dso, &jit->current, placements, &jit->applied, end);
	return true;
}

static void look_for(struct dso *dso, enum jit_format format)
{
	bool *looked = format == JIT_DUMP ? &dso->jit->looked_for_dump : &dso->jit->looked_for_map;
	int fd = *looked || dso->jit->logs[format].opened ? -1 : jit_file_open(dso, format);

	*looked = true;
	if (fd >= 0)
		jit_log_open(dso, format, fd, 0);
}

static u32 piece_at(const struct map_groups *groups, const placement_vec *placements, u64 run_time_address,
		    struct placement *piece)
{
	const struct map *map = map_groups_find(groups, run_time_address);
	u32 index = map ? (u32)(map->offset >> INDEX_SHIFT) : 0;

	if (map)
		*piece = (struct placement){0, map->start, map->end - map->start,
					    placements->at[index].address + (u32)map->offset};
	return map ? index + 1 : 0;
}

u32 jit_code_placement_at(struct dso *dso, u64 run_time_address, struct placement *piece)
{
	struct jit_code *jit = dso->jit;

	if (!dso->embedded && jit->dump_path && !jit->looked_for_dump)
		look_for(dso, JIT_DUMP);
	jit_code_advance(dso, jit->now);

	u32 index = piece_at(jit->current, placements_of(dso), run_time_address, piece);

	piece->time = jit->now;
	return index;
}

u64 jit_code_address(const struct dso *dso, u32 placement, u64 run_time_address)
{
	const struct placement *found = &placements_of(dso)->at[placement - 1];

	return found->address + (run_time_address - found->start);
}

bool jit_code_last_placement(struct dso *dso, u64 run_time_address, struct placement *piece)
{
	struct jit_code *jit = dso->jit;

	/* A map may well be written after the recording, as Java's is. */
	look_for(dso, JIT_MAP);
	place_up_to(dso, &jit->last, &jit->placements, &jit->last_applied, jit->placements.count);
	return piece_at(jit->last, &jit->placements, run_time_address, piece);
}

struct jit_function *jit_code_function_at(struct dso *dso, u64 address, u64 *start)
{
	u64 format = (address >> FORMAT_SHIFT) - 1, index = (address & (BIT(FORMAT_SHIFT) - 1)) >> INDEX_SHIFT;

	if (format >= JIT_FORMATS)
		return NULL;
	if (format == JIT_DUMP)
		look_for(dso, JIT_DUMP);

	const struct jit_log *log = &dso->jit->logs[format];

	*start = address >> INDEX_SHIFT << INDEX_SHIFT;
	return index < log->functions.count && address - *start < log->functions.at[index].size ?
		       &log->functions.at[index] :
		       NULL;
}

/* Runtimes patch their code, so only a difference in most of the bytes around `offset` counts. */
static bool may_be_overwritten(struct jit_code *jit, struct jit_function *function, u64 offset, u64 run_time_address)
{
	const struct jit_log *log = &jit->logs[JIT_DUMP];
	u8 logged[64], running[sizeof(logged)];
	size_t size = MIN(function->size, sizeof(logged)), differing = 0;
	u64 first = MIN(offset - MIN(offset, size / 2), function->size - size);
	struct iovec in_process = {(void *)(uintptr_t)(run_time_address - offset + first), size};
	ssize_t got = process_vm_readv(jit->pid, &(struct iovec){running, size}, 1, &in_process, 1, 0);
	struct stat status;

	/* It was killed, and the end of its log with it. */
	if (got < 0 && errno == ESRCH)
		return jit->reuses_addresses && function->verified_at != log->torn_at && !fstat(log->fd, &status) &&
		       (u64)status.st_size == log->torn_at;
	if (got != (ssize_t)size || !read_exactly(log->fd, logged, size, function->code_offset + first))
		return false;
	for (size_t i = 0; i < size; i++)
		differing += logged[i] != running[i];
	function->verified_at = log->torn_at;
	return differing > size / 2;
}

void jit_code_verify(struct dso *dso, u64 run_time_address)
{
	struct jit_code *jit = dso->jit;
	struct placement piece;
	u64 start;

	/* A log that has a later entry is complete up to now. */
	if (!jit->polled || !jit->logs[JIT_DUMP].torn_at || !jit_code_placement_at(dso, run_time_address, &piece) ||
	    jit->applied < jit->placements.count)
		return;

	u64 address = piece.address + (run_time_address - piece.start);
	struct jit_function *function = jit_code_function_at(dso, address, &start);

	/* No function has a run-time address for its own, so this placement leads to none. */
	if (function && function->code_offset && may_be_overwritten(jit, function, address - start, run_time_address))
		vec_push(&jit->placements, {jit->now, piece.start, piece.size, piece.start});
}

bool jit_code_read(struct dso *dso, const struct jit_function *function, struct buffer *code)
{
	if (!function->code_offset || !read_exactly(dso->jit->logs[JIT_DUMP].fd, buffer_room(code, function->size),
						    function->size, function->code_offset))
		return false;
	code->size += function->size;
	return true;
}

const char *jit_code_advice(const struct jit_code *jit)
{
	static const struct {
		const char *command, *advice;
	} runtimes[] = {
		{"node", "run node with --perf-basic-prof, or with --perf-prof to annotate it too"},
		{"deno", "run deno with --v8-flags=--perf-basic-prof"},
		{"chrom", "run it with --js-flags=--perf-basic-prof --no-sandbox"},
		{"java", "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
			 "-XX:+PreserveFramePointer, or run 'jcmd PID Compiler.perfmap'"},
		{"python", "run python 3.12 or later with -X perf"},
		{"dotnet", "set DOTNET_PerfMapEnabled=1"},
		{"ruby", "run ruby with --yjit-perf"},
		{"beam", "run erl with +JPperf true"},
		{"wasmtime", "run wasmtime with --profile=perfmap"},
	};

	if (jit->dump_path && starts_with(jit->command, "node"))
		return "node completes its jitdump only as it exits, so let it end by itself, or run it with "
		       "--perf-basic-prof instead";
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (starts_with(jit->command, runtimes[i].command))
			return runtimes[i].advice;
	return "have its runtime write /tmp/perf-PID.map (node: --perf-basic-prof; java: -XX:+DumpPerfMapAtExit; "
	       "python: -X perf)";
}

struct cache_key jit_file_cache_key(const struct dso *dso, enum jit_format format)
{
	const struct dsos *dsos = dso->dsos;
	const char *path = format == JIT_DUMP ? dso->jit->dump_path : dso->path;
	XXH128_canonical_t hash;

	/* Nothing in such a file tells which run it is of, so it is filed under the recording. */
	XXH128_canonicalFromHash(&hash, XXH3_128bits_withSeed(path, strlen(path), dsos->fingerprint));
	return (struct cache_key){dsos->cache, path, build_id_from(hash.digest, sizeof(hash.digest)), true};
}

static bool is_this_runs(const struct dso *dso, enum jit_format format, int fd)
{
	const struct dsos *dsos = dso->dsos;
	struct stat status;

	if (fstat(fd, &status) || dsos->options.symfs)
		return true;
	if (dsos->origin == ORIGIN_ELSEWHERE || (status.st_uid && status.st_uid != geteuid() && geteuid()))
		return false;
	if (format == JIT_DUMP)
		return !dso->jit->dump_inode || dso->jit->dump_inode == status.st_ino;
	/* Such files are left lying about, and pids come round again. */
	return !dso->mapped_at || !dsos->knows_times || timespec_ns(status.st_mtim) >= dsos->began - FILE_TIME_TICK;
}

int jit_file_open(struct dso *dso, enum jit_format format)
{
	const char *recorded = format == JIT_DUMP ? dso->jit->dump_path : dso->path, *symfs = dso->dsos->options.symfs;

	/* The recorder opens them through the process's own view, and hands them over. */
	if (!recorded || path_climbs(recorded) || dso->dsos->open_held)
		return -1;

	struct cache_key key = jit_file_cache_key(dso, format);
	AUTO_FREE char *cached = key.root ? cache_item_path(&key, "jit") : NULL;
	AUTO_FREE char *path = string_format("%s%s", symfs ? symfs : "", recorded);
	AUTO_CLOSE int fd = cached ? open_stored(cached) : -1;

	if (fd >= 0)
		return take_fd(&fd);
	fd = open_stored(path);
	return fd >= 0 && is_this_runs(dso, format, fd) ? take_fd(&fd) : -1;
}
