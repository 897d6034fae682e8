#include "archive/pack.h"

#include "archive/tar.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "data/destination.h"
#include "symbol/cache.h"
#include "symbol/debug-info.h"
#include "symbol/kallsyms.h"
#include "symbol/kernel-symbols.h"

#include <sys/sysinfo.h>
#include <time.h>

struct packer {
	const struct tar_library *tar;
	struct archive *archive;
	struct interner names; /* of what has been added */
	struct progress *progress;
	u64 bytes;
	size_t objects;
	bool failed;
	int cause; /* of the failure: the library says no more than "Write error" */
};

struct contents {
	const void *bytes;
	size_t size;
	time_t modified;
};

static void check(struct packer *packer, bool succeeded)
{
	if (!succeeded && !packer->failed)
		packer->cause = errno;
	packer->failed |= !succeeded;
}

static void add_header(struct packer *packer, const char *name, const char *link, struct contents contents)
{
	const struct tar_library *tar = packer->tar;
	struct archive_entry *entry = tar->entry_new();

	tar->entry_copy_pathname(entry, name);
	tar->entry_set_mode(entry, link ? AE_IFLNK | 0777 : AE_IFREG | 0600);
	tar->entry_set_size(entry, (la_int64_t)contents.size);
	tar->entry_set_mtime(entry, contents.modified ? contents.modified : time(NULL), 0);
	if (link)
		tar->entry_copy_symlink(entry, link);
	check(packer, tar->write_header(packer->archive, entry) >= ARCHIVE_WARN);
	tar->entry_free(entry);
}

static void add_data(struct packer *packer, const char *bytes, size_t size)
{
	for (size_t done = 0; done < size && !packer->failed; done += MIB) {
		check(packer, packer->tar->write_data(packer->archive, bytes + done, MIN(size - done, MIB)) >= 0);
		progress_update(packer->progress, "Packing", packer->bytes += MIN(size - done, MIB), 0);
	}
}

static bool is_new(struct packer *packer, const char *name)
{
	return intern_is_new(&packer->names, name, strlen(name));
}

static void add_item(struct packer *packer, const struct cache_key *key, const char *item, struct contents contents)
{
	AUTO_FREE char *entry = cache_entry_name(key);
	AUTO_FREE char *link = cache_link_name(key);
	AUTO_FREE char *name = string_format("%s/%s", entry, item);
	AUTO_FREE char *target = string_format("../../%s", entry);
	AUTO_FREE char *by_id = string_format("%s/%s", link, item);

	if (!key->id.size || !contents.size || path_climbs(name) || !is_new(packer, by_id))
		return;
	verbose("packing %s", name);
	add_header(packer, name, NULL, contents);
	add_data(packer, contents.bytes, contents.size);
	if (is_new(packer, link)) {
		add_header(packer, link, target, (struct contents){0});
		packer->objects++;
	}
}

static void add_elf(struct packer *packer, const struct cache_key *key, const char *item, const struct elf_file *file)
{
	if (file)
		add_item(packer, key, item, (struct contents){file->bytes, file->size, file->status.st_mtime});
}

static void add_function_list(struct packer *packer, const struct cache_key *key, struct dso *dso)
{
	AUTO_BUFFER text = {0};
	u64 slide = 0;
	const struct symtab *functions = kernel_listed_functions(dso, &slide);

	if (!functions)
		return;
	/* The kernel's list is relocated by this symbol, which has lost its place to an alias. */
	if (dso->base_symbol)
		buffer_add_format(&text, "%016" PRIx64 " T %s\n", dso->base, dso->base_symbol);
	kallsyms_add_lines(&text, functions, slide, dso->kind == DSO_MODULE ? BIT(31) : UINT64_MAX);
	add_item(packer, key, "kallsyms", (struct contents){text.at, text.size});
}

static void add_jit_files(struct packer *packer, struct dso *dso)
{
	for (enum jit_format format = 0; format < JIT_FORMATS; format++) {
		AUTO_CLOSE int fd = jit_file_open(dso, format);
		AUTO_BUFFER text = {0};

		if (buffer_add_rest(&text, fd) == 0) {
			struct cache_key key = jit_file_cache_key(dso, format);

			add_item(packer, &key, "jit", (struct contents){text.at, text.size});
		}
	}
}

static void add_dso(struct packer *packer, struct dso *dso)
{
	bool in_kernel = dso_is_kernel_or_module(dso);
	struct elf_file *image = dso_image(dso), *debug = NULL;
	struct cache_key key = {NULL, dso->path, in_kernel ? kernel_known_build_id(dso) : dso->identity.hash,
				dso->identity.hash.size};

	if (!key.id.size && image)
		key.id = image->build_id;
	if (dso->jit)
		add_jit_files(packer, dso);
	if (in_kernel)
		add_function_list(packer, &key, dso);
	else if (!key.id.size && image)
		dso_set_problem(
			dso,
			"it has no build-id to file it under, so it was left out; 'perf export' carries its names");
	dso->missed |= !in_kernel && !image;
	if (!image || !elf_has_debug_info(image))
		debug = dso_debug_file(dso, true);
	add_elf(packer, &key, dso->kind == DSO_VDSO ? "vdso" : "elf", image);
	add_elf(packer, &key, "debug", debug);

	const char *link;
	AUTO_ELF_FILE *common =
		debug || image ? debug_info_common_file(dso, debug ? debug : image, &key.id, &link) : NULL;

	add_elf(packer, &(struct cache_key){NULL, "[dwz]", key.id, false}, "debug", common);
}

static int add_recording(struct packer *packer, const char *path)
{
	AUTO_CLOSE int fd = open_regular(path);
	AUTO_FREE char *bytes = memory_new(MIB);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return error("--all needs the recording as one file, and %s is not; make one with 'perf inject -i %s "
			     "-o FILE'",
			     path, path);
	add_header(packer, path_basename(path), NULL, (struct contents){NULL, (size_t)status.st_size, status.st_mtime});
	for (ssize_t got; status.st_size > 0 && (got = read(fd, bytes, MIB)) > 0; status.st_size -= got)
		add_data(packer, bytes, (size_t)MIN(got, status.st_size));
	return status.st_size > 0 ? error("%s was cut short while it was being packed; try again", path) : 0;
}

static int choose_compression(const struct packer *packer, const char *path)
{
	static const char *const filters[][2] = {{".tar.bz2", "bzip2"}, {".tbz2", "bzip2"}, {".tar.gz", "gzip"},
						 {".tgz", "gzip"},	{".tar.xz", "xz"},  {".tar.zst", "zstd"},
						 {".tar", NULL}};
	AUTO_FREE char *threads = string_format("%d", get_nprocs());

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		if (!ends_with(path, filters[i][0]))
			continue;
		if (filters[i][1] &&
		    packer->tar->write_add_filter_by_name(packer->archive, filters[i][1]) != ARCHIVE_OK)
			return error("cannot compress %s: %s", path, packer->tar->error_string(packer->archive));
		packer->tar->write_set_filter_option(packer->archive, NULL, "threads", threads);
		return 0;
	}
	return error("%s must end in .tar.bz2, .tar.gz, .tar.xz, .tar.zst or .tar, which says how to compress it",
		     path);
}

static int pack(struct packer *packer, struct replay *replay, const char *path, bool with_recording)
{
	const struct tar_library *tar = packer->tar;
	AUTO(destination_close) struct destination destination = {.fd = -1};

	if (reader_check_output(replay->reader, path))
		return -1;
	if (choose_compression(packer, path) || destination_open(&destination, path))
		return -1;
	replay_find_hits(replay);
	tar->write_set_format_pax_restricted(packer->archive);
	check(packer, tar->write_open_fd(packer->archive, destination.fd) == ARCHIVE_OK);
	if (replay->refused || (with_recording && add_recording(packer, reader_name(replay->reader))))
		return -1;
	for (size_t i = 0; i < replay->session.dsos.all.count; i++)
		if (replay->session.dsos.all.at[i]->hit)
			add_dso(packer, replay->session.dsos.all.at[i]);
	check(packer, !packer->failed && tar->write_close(packer->archive) == ARCHIVE_OK);
	if (packer->failed)
		return destination_complain(&destination, packer->cause);

	int status = destination_publish(&destination) | replay_finish(replay);

	notice("%s holds %zu object%s%s. Where it is to be read, run: perf archive --unpack %s", path, packer->objects,
	       packer->objects == 1 ? "" : "s", with_recording ? " and the recording" : "", path_basename(path));
	return status;
}

int archive_pack(const struct pack_options *options)
{
	AUTO_REPLAY *replay = replay_open(&options->replay);
	struct packer packer = {replay ? tar_library() : NULL};

	if (!replay || !packer.tar)
		return -1;

	const char *input = options->replay.input.path;
	AUTO_FREE char *path =
		options->output ? string_copy(options->output) :
				  string_format("%s.tar.bz2", input && !string_equal(input, "-") ? input : "perf.data");

	packer.archive = packer.tar->write_new();
	packer.progress = &replay->progress;

	int status = pack(&packer, replay, path, options->with_recording);

	packer.tar->write_free(packer.archive);
	interner_release(&packer.names);
	return status;
}
