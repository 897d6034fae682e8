#include "archive/unpack.h"

#include "archive/tar.h"
#include "base/error.h"
#include "base/guarded.h"
#include "base/text.h"
#include "data/destination.h"
#include "symbol/cache.h"
#include "symbol/debug-info.h"

#define MAX_ENTRY_SIZE ((la_int64_t)64 * 1024 * (la_int64_t)MIB)
/* Upstream's --all puts the objects in an archive of their own inside the first. */
#define INNER_ARCHIVE "perf.symbols.tar.bz2"

struct unpacker {
	const struct tar_library *tar;
	const char *name;
	char *root;
	struct stat archive_status;
	size_t stored;
	bool has_recording;
	int status;
};

static void unpack_from(struct unpacker *unpacker, int fd, bool outermost);

static int copy_entry(struct unpacker *unpacker, struct archive *archive, struct archive_entry *entry, int fd)
{
	AUTO_FREE char *bytes = memory_new(MIB);
	const struct timespec modified = {unpacker->tar->entry_mtime(entry), 0};
	la_ssize_t got;

	while ((got = unpacker->tar->read_data(archive, bytes, MIB)) > 0)
		if (write_all(fd, bytes, (size_t)got))
			return unpacker->status = error_errno("cannot unpack %s from %s",
							      unpacker->tar->entry_pathname(entry), unpacker->name);
	if (got < 0)
		return unpacker->status = error("%s is damaged in %s: %s; copy it again", unpacker->name,
						unpacker->tar->entry_pathname(entry),
						unpacker->tar->error_string(archive) ?: "it is cut short");
	/* An archive keeps whole seconds, and source of the same second must not seem newer than its program. */
	futimens(fd, (struct timespec[]){modified, {modified.tv_sec, (long)NS_PER_SECOND - 1}});
	return 0;
}

static void unpack_top_file(struct unpacker *unpacker, struct archive *archive, struct archive_entry *entry,
			    const char *name)
{
	AUTO(destination_close) struct destination destination = {.fd = -1};
	/* Only a recording is let into the current folder, and only under a name that looks like one. */
	bool fit_name = name[0] != '.' && name[0] != '-' && strstr(name, ".data");
	AUTO_FREE char *path = string_format("./%s", fit_name ? name : "perf.data");
	char magic[8 + 1] = {0};
	struct stat status;

	if (string_equal(name, INNER_ARCHIVE)) {
		AUTO_CLOSE int fd = cache_scratch_file(unpacker->root);

		if (copy_entry(unpacker, archive, entry, fd) == 0 && lseek(fd, 0, SEEK_SET) == 0)
			unpack_from(unpacker, fd, false);
		return;
	}

	bool exists = stat(path, &status) == 0;

	/* A second of the same name would push the user's own file out of NAME.old. */
	if (unpacker->has_recording) {
		unpacker->status =
			error("%s in %s was left out, as an archive holds one recording", name, unpacker->name);
	} else if (exists && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
		unpacker->status = error("%s is a device or a pipe; remove it, or unpack %s in another folder", path,
					 unpacker->name);
	} else if (exists && status.st_dev == unpacker->archive_status.st_dev &&
		   status.st_ino == unpacker->archive_status.st_ino) {
		unpacker->status =
			error("%s in %s would replace the archive; unpack it in another folder", name, unpacker->name);
	} else if (destination_open(&destination, path) || !destination.temporary ||
		   copy_entry(unpacker, archive, entry, destination.fd)) {
		unpacker->status = -1;
	} else if (!read_exactly(destination.fd, magic, sizeof(magic) - 1, 0) ||
		   (!string_equal(magic, "PERFILE2") && !string_equal(magic, "2ELIFREP"))) {
		unpacker->status = error("%s in %s is not a recording, and was left out", name, unpacker->name);
	} else {
		unpacker->status |= destination_publish(&destination);
		unpacker->has_recording = true;
		notice("the recording is %s", path + strlen("./"));
	}
}

/* Sets `hashed` if that is how the file has its id. */
static bool has_its_id(struct cache_key *key, const char *item, int fd)
{
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
	AUTO_ELF_FILE *file = elf_file_open_any(path);

	key->hashed = string_equal(item, "jit");
	if (string_equal(item, "kallsyms") || key->hashed)
		return true;
	if (!file || debug_info_has_id(file, &key->id))
		return file;

	struct build_id hash = elf_file_hash(file);

	key->hashed = true;

	AUTO_FREE char *program = cache_item_path(key, "elf");

	/* The debug file of a program with no build-id is checked when it is used, by the program's own CRC of it. */
	return !file->build_id.size &&
	       (string_equal(item, "debug") ? access(program, F_OK) == 0 : build_id_matches(&hash, &key->id));
}

/* PATH/ID/ITEM */
static void unpack_object(struct unpacker *unpacker, struct archive *archive, struct archive_entry *entry,
			  const char *name)
{
	static const char *const items[] = {"elf", "debug", "vdso", "kallsyms", "jit"};
	AUTO_FREE char *path = string_copy(name);
	struct cache_key key = {unpacker->root, path};
	char *item = strrchr(path, '/'), *id = (*item++ = '\0', strrchr(path, '/'));
	bool known = false;

	for (size_t i = 0; i < ARRAY_SIZE(items); i++)
		known |= string_equal(item, items[i]);
	if (string_equal(item, "probes"))
		return;
	if (!known || !id || !build_id_parse(id + 1, &key.id) || path_climbs(name) || name[0] == '/') {
		unpacker->status = error("%s in %s is not an object in the cache's layout, and was left out", name,
					 unpacker->name);
		return;
	}
	*id = '\0';

	AUTO_CLOSE int fd = cache_scratch_file(unpacker->root);

	if (copy_entry(unpacker, archive, entry, fd))
		return;
	if (!has_its_id(&key, item, fd)) {
		unpacker->status = error("%s in %s does not have the build-id that it is filed under, and was left "
					 "out; make the archive again",
					 name, unpacker->name);
		return;
	}

	AUTO_FREE char *existing = cache_item_path(&key, item);

	/* A list of names cannot be checked, so it does not replace one that is here. */
	if ((!string_equal(item, "kallsyms") || access(existing, F_OK)) && cache_link(&key, item, fd))
		unpacker->status = error("cannot store %s in %s: %s", name, unpacker->root, open_failure(errno));
	else
		unpacker->stored++;
}

static void unpack_from(struct unpacker *unpacker, int fd, bool outermost)
{
	const struct tar_library *tar = unpacker->tar;
	struct archive *archive = tar->read_new();
	struct archive_entry *entry;
	bool skipping = false;

	tar->read_support_format_tar(archive);
	/* Else zeros in the body of a damaged entry are taken for the end. */
	tar->read_set_options(archive, "tar:read_concatenated_archives");
	tar->read_support_filter_gzip(archive);
	tar->read_support_filter_bzip2(archive);
	tar->read_support_filter_xz(archive);
	tar->read_support_filter_zstd(archive);

	int result = tar->read_open_fd(archive, fd, 64 * KIB);

	while (result >= ARCHIVE_WARN && (result = tar->read_next_header(archive, &entry)) >= ARCHIVE_WARN &&
	       result != ARCHIVE_EOF) {
		if (result == ARCHIVE_RETRY) {
			unpacker->status = skipping ? -1 :
						      error("%s is damaged, and an entry was left out; copy it again",
							    unpacker->name);
			skipping = true;
			continue;
		}
		skipping = false;

		const char *name = tar->entry_pathname(entry) ?: "";

		name = after_prefix(name, "./") ?: name;
		/* Links and folders are made anew. */
		if (tar->entry_filetype(entry) != AE_IFREG || tar->entry_hardlink(entry))
			continue;
		if (tar->entry_size(entry) > MAX_ENTRY_SIZE) {
			unpacker->status = error("%s in %s is larger than the limit of 64 GiB", name, unpacker->name);
			break;
		}
		if (strchr(name, '/'))
			unpack_object(unpacker, archive, entry, name);
		else if (outermost)
			unpack_top_file(unpacker, archive, entry, name);
	}
	if (result < ARCHIVE_WARN && !unpacker->status)
		unpacker->status = error("%s is damaged, or is no archive: %s; copy it again", unpacker->name,
					 tar->error_string(archive) ?: "it is cut short");
	tar->read_free(archive);
}

int archive_unpack(const char *path)
{
	AUTO_FREE char *root = cache_root();
	AUTO_CLOSE int fd = open_regular(path);
	struct unpacker unpacker = {NULL, path, root};

	if (fd < 0 || fstat(fd, &unpacker.archive_status))
		return error_errno("cannot open %s", path);

	AUTO_CLOSE int writable = root ? cache_scratch_file(root) : -1;

	if (writable < 0)
		return error("cannot write to the cache%s%s; set HOME, or name a folder with 'perf --buildid-dir'",
			     root ? " in " : "", root ? root : "");
	unpacker.tar = tar_library();
	if (!unpacker.tar)
		return -1;
	unpack_from(&unpacker, fd, true);
	notice("%zu %s now in %s", unpacker.stored, unpacker.stored == 1 ? "file is" : "files are", root);
	return unpacker.status;
}
