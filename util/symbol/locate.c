#include "symbol/locate.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/guarded.h"
#include "base/text.h"
#include "symbol/cache.h"
#include "symbol/dsos.h"
#include "symbol/elf-symbols.h"
#include "symbol/running-kernel.h"

#include <elfutils/libdwelf.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <zlib.h>

struct search {
	struct dso *dso;
	struct build_id build_id;
	struct elf_file *found;
	const char *refusal; /* why the first candidate that exists was not taken */
};

bool is_mapped_inode(int fd, const struct identity *identity)
{
	struct stat status;
	long generation = 0;

	if (fstat(fd, &status) || status.st_ino != identity->inode)
		return false;
	/* Inode numbers are reused at once; the generation tells their users apart. /proc gives none. */
	return !identity->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (u32)generation == (u32)identity->generation;
}

/* Upstream lists the build-id of whatever has the path when it finishes, which need not be what was mapped. */
static bool was_replaced_while_recording(const struct dso *dso, int fd, const struct elf_file *file)
{
	const struct dsos *dsos = dso->dsos;
	u64 modified = timespec_ns(file->status.st_mtim);

	if (dso->identity.build_id.size || !dso->identity.inode || dsos->options.symfs || dsos->origin != ORIGIN_HERE ||
	    !dsos->knows_times || modified < dsos->began || modified > dsos->recording->written_at)
		return false;
	return !is_mapped_inode(fd, &dso->identity) ||
	       (dso->mapped_at && modified > dsos->clock_origin + dso->mapped_at);
}

/* For a recording that has neither a build-id nor a hash of the file. */
static const char *check_by_circumstance(const struct dso *dso, int fd, const struct elf_file *file)
{
	const struct dsos *dsos = dso->dsos;
	enum origin origin = dsos->origin;

	if (dsos->options.symfs)
		return NULL;
	if (dso->identity.inode ? !is_mapped_inode(fd, &dso->identity) : origin != ORIGIN_HERE)
		return origin == ORIGIN_HERE ?
			       "it has been replaced since it was recorded; record again" :
			       "the recording has no build-id to tell whether this machine's copy is the same; "
			       "use --symfs with the recorded machine's files";
	if (dsos->recording->written_at && timespec_ns(file->status.st_mtim) > dsos->recording->written_at)
		return "it has changed since it was recorded; record again";
	return NULL;
}

static const char *check_image(const struct search *search, int fd, const struct elf_file *file)
{
	struct dso *dso = search->dso;

	if (dso->identity.hash.size) {
		struct build_id hash = elf_file_hash(file);

		return build_id_matches(&hash, &dso->identity.hash) ? NULL :
								      "it has changed since it was recorded, and no "
								      "copy is cached; record again, or restore it";
	}
	if (!search->build_id.size)
		return check_by_circumstance(dso, fd, file);
	if (!build_id_matches(&file->build_id, &search->build_id))
		return arena_format(
			&dso->arena,
			"it is not the build that was recorded (build-id %s, now %s), and no copy is cached; "
			"record again, or give the old one with --symfs",
			build_id_text(&search->build_id).hex,
			file->build_id.size ? build_id_text(&file->build_id).hex : "none");
	return elf_file_has_code(file) ? NULL : "it holds only debug information; the program itself is needed too";
}

/* Takes over `fd`. A stripped copy is kept only until one with symbols turns up. */
static void try_open_image(struct search *search, int opened, const char *path)
{
	AUTO_CLOSE int fd = opened;
	AUTO_ELF_FILE *file = fd < 0 ? NULL : elf_file_from_fd(fd, path);
	const char *refusal = NULL;

	if (file)
		refusal = check_image(search, fd, file);
	else if (errno != ENOENT)
		refusal = arena_format(&search->dso->arena, "it cannot be read (%s); give a copy with --symfs",
				       strerror(errno));
	if (file && !refusal && string_equal(path, search->dso->path) &&
	    was_replaced_while_recording(search->dso, fd, file)) {
		search->dso->identity.escaped = true;
	} else if (file && !refusal && (!search->found || elf_has_symtab(file))) {
		elf_file_free(search->found);
		search->found = take_elf_file(&file);
	}
	if (!search->refusal)
		search->refusal = refusal;
}

/* Takes over `path`. */
static void try_image(struct search *search, char *path)
{
	if (!elf_has_symtab(search->found) && !search->dso->identity.escaped)
		try_open_image(search, open_stored(path), path);
	free(path);
}

static void try_running_vdso(struct search *search)
{
	const struct dso *dso = search->dso;
	AUTO_ELF_FILE *vdso = dso->dsos->options.symfs ? NULL : running_vdso();

	if (vdso && (search->build_id.size ? build_id_matches(&vdso->build_id, &search->build_id) :
					     !dso->size && dso->dsos->same_kernel_release))
		search->found = take_elf_file(&vdso);
	else
		search->refusal = "it is another kernel's, and no copy is cached; report where it was recorded";
}

static void try_recorded_path(struct search *search)
{
	const struct dso *dso = search->dso;
	const char *symfs = dso->dsos->options.symfs;

	if (dso->path[0] != '/' || path_climbs(dso->path))
		return;
	try_image(search, string_format("%s%s", symfs ? symfs : "", dso->path));
	if (symfs && (search->build_id.size || dso->identity.hash.size))
		try_image(search, string_format("%s/%s", symfs, path_basename(dso->path)));
}

static void try_download(struct search *search)
{
	char *path = debuginfod_download(&search->dso->dsos->servers, DOWNLOAD_EXECUTABLE, &search->build_id, NULL);
	const char *refusal = search->refusal;

	if (path)
		try_image(search, path);
	search->refusal = refusal;
}

static void explain_absence(struct search *search)
{
	struct dso *dso = search->dso;
	AUTO_ELF_FILE *debug = search->refusal ? NULL : locate_debug_file(dso);

	if (dso->identity.escaped)
		dso_set_problem(
			dso, "it was replaced or removed while it was being recorded, before it could be identified; "
			     "link it with -Wl,--build-id, or leave it in place, and record again");
	else if (search->refusal)
		dso_set_problem(dso, "%s", search->refusal);
	else if (debug)
		dso_set_problem(dso,
				"only its debug file %s is here, which does not say where the code was; restore the "
				"file itself",
				debug->path);
	else
		dso_set_problem(dso, "there is no such file%s, and no copy is cached; give one with --symfs",
				dso->dsos->options.symfs ? " under --symfs" : "");
}

struct elf_file *locate_image(struct dso *dso)
{
	const struct dsos *dsos = dso->dsos;
	struct search search = {.dso = dso, .build_id = dso_build_id(dso)};
	bool hashed = dso->identity.hash.size;
	struct cache_key key = {dsos->cache, dso->path, hashed ? dso->identity.hash : search.build_id, hashed};
	int held = dsos->open_held ? dsos->open_held(dsos->open_held_context, dso) : -1;

	if (held >= 0)
		try_open_image(&search, held, dso->path);
	if (!search.found && dso->kind == DSO_VDSO)
		try_running_vdso(&search);
	else if (!search.found)
		try_recorded_path(&search);
	if (key.root && key.id.size) {
		const char *refusal = search.refusal;

		try_image(&search, cache_item_path(&key, dso->kind == DSO_VDSO ? "vdso" : "elf"));
		search.refusal = refusal;
	}
	if (!search.found && !dso->identity.escaped && dsos->servers.enabled)
		try_download(&search);
	if (search.found)
		verbose("%s: using %s", dso->long_name, search.found->path);
	else
		explain_absence(&search);
	return search.found;
}

char *debug_file_by_build_id(const char *root, const struct build_id *id)
{
	struct build_id_text text = build_id_text(id);

	return string_format("%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", root, text.hex, text.hex + 2);
}

struct debug_search {
	struct dso *dso;
	struct build_id build_id;
	GElf_Word checksum; /* from .gnu_debuglink */
	struct elf_file *found;
	char *stale;
};

/* Takes over `path`. */
static void try_debug_file(struct debug_search *search, char *owned_path)
{
	AUTO_FREE char *path = owned_path;
	AUTO_ELF_FILE *file = search->found ? NULL : elf_file_open(path);
	const struct elf_file *image = search->dso->image;

	if (!file ||
	    (image && file->status.st_ino == image->status.st_ino && file->status.st_dev == image->status.st_dev))
		return;
	if (search->build_id.size && file->build_id.size ?
		    build_id_matches(&file->build_id, &search->build_id) :
		    image && crc32_z(0, file->bytes, file->size) == search->checksum)
		search->found = take_elf_file(&file);
	else if (!search->stale)
		search->stale = string_copy(path);
}

struct elf_file *locate_debug_file(struct dso *dso)
{
	const struct dsos *dsos = dso->dsos;
	const char *root = dsos->options.symfs ? dsos->options.symfs : "";
	struct debug_search search = {dso, dso->image ? dso->image->build_id : dso_build_id(dso)};
	const char *link = dso->image ? dwelf_elf_gnu_debuglink(dso->image->elf, &search.checksum) : NULL;
	int folder = (int)(path_basename(dso->path) - dso->path);
	bool has_folder = dso->path[0] == '/' && !path_climbs(dso->path);

	if (search.build_id.size) {
		try_debug_file(&search, debug_file_by_build_id(root, &search.build_id));
		if (dsos->cache)
			try_debug_file(&search,
				       cache_item_path(&(struct cache_key){dsos->cache, NULL, search.build_id, false},
						       "debug"));
	}
	if (dso->identity.hash.size && dsos->cache)
		try_debug_file(
			&search,
			cache_item_path(&(struct cache_key){dsos->cache, NULL, dso->identity.hash, true}, "debug"));
	if (link && has_folder && !strchr(link, '/')) {
		try_debug_file(&search, string_format("%s%.*s%s", root, folder, dso->path, link));
		try_debug_file(&search, string_format("%s%.*s.debug/%s", root, folder, dso->path, link));
		try_debug_file(&search, string_format("%s" DEBUG_ROOT "%.*s%s", root, folder, dso->path, link));
	}
	if (search.build_id.size && has_folder) {
		try_debug_file(&search, string_format("%s" DEBUG_ROOT "%s.debug", root, dso->path));
		try_debug_file(&search, string_format("%s" DEBUG_ROOT "%s", root, dso->path));
	}
	if (search.found)
		verbose("%s: using debug file %s", dso->long_name, search.found->path);
	else if (search.stale && dso->image)
		dso_set_problem(dso,
				"the debug file %s is from another build (its build-id or CRC does not match) and was "
				"not used; replace it",
				search.stale);
	free(search.stale);
	return search.found;
}

struct elf_file *download_debug_file(struct dso *dso)
{
	AUTO_FREE char *path =
		debuginfod_download(&dso->dsos->servers, DOWNLOAD_DEBUG_FILE, &dso->image->build_id, NULL);
	AUTO_ELF_FILE *file = path ? elf_file_open(path) : NULL;

	if (!file || !build_id_matches(&file->build_id, &dso->image->build_id))
		return NULL;
	verbose("%s: using debug file %s", dso->long_name, path);
	return take_elf_file(&file);
}

/* NULL after the last. */
static char *common_file_candidate(struct dso *dso, const struct elf_file *file, const char *link,
				   const struct build_id *id, int attempt)
{
	const char *root = dso->dsos->options.symfs ? dso->dsos->options.symfs : "";
	AUTO_FREE char *real = attempt == 0 ? realpath(file->path, NULL) : string_format("%s%s", root, dso->path);

	if (attempt <= 1 && link[0] == '/')
		return string_format("%s%s", attempt ? "" : root, attempt || path_climbs(link) ? "" : link);
	/* A relative link counts from the file that has it, which may since have been copied to the cache. */
	if (attempt <= 1)
		return string_format("%.*s%s", real ? (int)(path_basename(real) - real) : 0, real ? real : "", link);
	if (attempt == 2)
		return debug_file_by_build_id(root, id);
	if (attempt == 3)
		return dso->dsos->cache ?
			       cache_item_path(&(struct cache_key){dso->dsos->cache, NULL, *id, false}, "debug") :
			       string_copy("");
	return attempt == 4 ? debuginfod_download(&dso->dsos->servers, DOWNLOAD_DEBUG_FILE, id, NULL) : NULL;
}

struct elf_file *locate_common_debug_file(struct dso *dso, const struct elf_file *file, const char *link,
					  const struct build_id *id,
					  bool (*fits)(const struct elf_file *candidate, const struct build_id *id))
{
	for (int attempt = 0;; attempt++) {
		AUTO_FREE char *path = common_file_candidate(dso, file, link, id, attempt);
		AUTO_ELF_FILE *candidate = path ? elf_file_open(path) : NULL;

		if (!path || (candidate && fits(candidate, id)))
			return take_elf_file(&candidate);
	}
}
