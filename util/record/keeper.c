#include "record/keeper.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/guarded.h"
#include "base/intern.h"
#include "base/text.h"
#include "base/workers.h"
#include "record/kernel-cache.h"
#include "symbol/cache.h"
#include "symbol/kernel-files.h"
#include "symbol/running-kernel.h"

#include <stdatomic.h>

struct held {
	struct kept_file file;
	enum dso_kind kind;
	bool wanted; /* in the cache */
	bool cached;
	bool pending; /* a copier has it, and is alone in changing it */
	bool copied;  /* `file.fd` is our own copy */
};

struct copier {
	struct keeper *keeper;
	pthread_t thread;
	VEC(struct held *) jobs;
	size_t next_job;
};

/* A file may be overwritten at any moment, so it must not wait while the kernel lists its symbols. */
enum { COPIER_OF_FILES, COPIER_OF_KERNEL, COPIERS };

struct keeper {
	char *root; /* NULL when nothing is cached */
	size_t descriptors_left;
	struct kernel_cache kernel; /* its copier's own */
	atomic_bool complained;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct interner keys;
	VEC(struct held *) files; /* by key */
	struct copier copiers[COPIERS];
	bool closing;
	struct arena arena;
};

static struct held *held_for(struct keeper *keeper, const char *path, const struct build_id *id)
{
	AUTO_BUFFER key = {0};

	buffer_add(&key, id->bytes, sizeof(id->bytes));
	buffer_add_string(&key, path);

	u32 index = intern(&keeper->keys, key.at, key.size);

	if (index == keeper->files.count) {
		struct held *held = ARENA_NEW(&keeper->arena, struct held);

		held->file = (struct kept_file){arena_strdup(&keeper->arena, path), *id, .fd = -1};
		vec_push(&keeper->files, held);
	}
	return keeper->files.at[index];
}

static struct held *held_for_dso(struct keeper *keeper, const struct dso *dso)
{
	return held_for(keeper, dso->path, dso->identity.hash.size ? &dso->identity.hash : &dso->identity.build_id);
}

/* Package managers replace a file by renaming, which a hard link survives. `cp` and `make install` write into it. */
static bool can_be_overwritten(const struct kept_file *file)
{
	static const char *const managed[] = {"/usr/", "/lib/", "/lib32/", "/lib64/", "/bin/", "/sbin/", "/nix/store/"};

	for (size_t i = 0; i < ARRAY_SIZE(managed); i++)
		if (starts_with(file->path, managed[i]))
			return file->status.st_uid || starts_with(file->path, "/usr/local/") ||
			       starts_with(file->path, "/usr/src/");
	return true;
}

/* A smaller copy is a stripped one, and upstream's hard link is no copy at all. */
static bool cache_has(const struct cache_key *key, const char *item, const struct kept_file *file)
{
	AUTO_FREE char *path = cache_item_path(key, item);
	AUTO_ELF_FILE *cached = elf_file_open(path);

	if (!cached || cached->status.st_size < file->status.st_size ||
	    (cached->status.st_nlink > 1 && can_be_overwritten(file)))
		return false;

	struct build_id id = file->hashed ? elf_file_hash(cached) : cached->build_id;

	return build_id_matches(&id, &file->id);
}

static int take_copy(const struct keeper *keeper, struct held *held)
{
	AUTO_CLOSE int copy = cache_copy_file(keeper->root, held->file.fd);
	struct stat now;

	if (copy < 0 || fstat(held->file.fd, &now))
		return -1;
	if (now.st_size != held->file.status.st_size ||
	    timespec_ns(now.st_mtim) != timespec_ns(held->file.status.st_mtim)) {
		errno = ESTALE;
		return -1;
	}
	close(held->file.fd);
	held->file.fd = take_fd(&copy);
	held->copied = true;
	return 0;
}

static int store_file(const struct keeper *keeper, struct held *held, const struct cache_key *key, const char *item)
{
	if ((held->copied || !can_be_overwritten(&held->file)) && cache_link(key, item, held->file.fd) == 0)
		return 0;
	return held->copied || take_copy(keeper, held) ? -1 : cache_link(key, item, held->file.fd);
}

static int secure_file(const struct keeper *keeper, struct held *held, bool wanted)
{
	struct kept_file *file = &held->file;
	struct cache_key key = {keeper->root, file->path, file->id, file->hashed};
	const char *item = file->path[0] == '/' ? "elf" : "vdso";

	if (file->fd < 0)
		return 0;
	held->cached = cache_has(&key, item, file);
	if (!held->cached && !wanted)
		return held->copied ? 0 : take_copy(keeper, held);
	held->cached = held->cached || store_file(keeper, held, &key, item) == 0;
	return held->cached ? 0 : -1;
}

static int secure_module(struct keeper *keeper, const struct cache_key *key)
{
	AUTO_FREE char *name = module_name_from_path(key->path);
	AUTO_FREE char *cached = cache_item_path(key, "elf");
	int status = kernel_cache_store_module(&keeper->kernel, key);

	if (access(cached, R_OK) == 0)
		return status;

	/* The kernel does not say which file a module came from. One that is not installed is often right here. */
	AUTO_ELF_FILE *installed = key->path[0] == '/' ? elf_file_open(key->path) : NULL;
	AUTO_FREE char *path = installed && build_id_matches(&installed->build_id, &key->id) ?
				       string_copy(key->path) :
				       module_file_nearby(name, &key->id);
	struct held module = {{path, key->id, .fd = path ? open_regular(path) : -1}};

	if (module.file.fd >= 0)
		status |= fstat(module.file.fd, &module.file.status) ? -1 : store_file(keeper, &module, key, "elf");
	cleanup_close(&module.file.fd);
	return status;
}

static void run_job(struct keeper *keeper, struct held *held, bool wanted)
{
	struct cache_key key = {keeper->root, held->file.path, held->file.id, false};
	int status = held->kind == DSO_KERNEL ? kernel_cache_store(&keeper->kernel, &key) :
		     held->kind == DSO_MODULE ? secure_module(keeper, &key) :
						secure_file(keeper, held, wanted);

	/* A file that was overwritten meanwhile is explained when its names are missed. */
	if (status && wanted && errno != ESTALE && !atomic_exchange(&keeper->complained, true))
		warning("cannot keep a copy of %s in %s: %s; it cannot be annotated once it changes (-N turns the "
			"cache off)",
			held->file.path, keeper->root, open_failure(errno));
}

static void *run_copier(void *context)
{
	struct copier *copier = context;
	struct keeper *keeper = copier->keeper;

	HOLD(&keeper->lock);
	while (copier->next_job < copier->jobs.count || !keeper->closing) {
		if (copier->next_job == copier->jobs.count) {
			pthread_cond_wait(&keeper->changed, &keeper->lock);
			continue;
		}

		struct held *held = copier->jobs.at[copier->next_job++];
		bool wanted = held->wanted;

		if (wanted || !keeper->closing) {
			pthread_mutex_unlock(&keeper->lock);
			run_job(keeper, held, wanted);
			pthread_mutex_lock(&keeper->lock);
		}
		held->pending = held->wanted != wanted;
		if (held->pending)
			vec_push(&copier->jobs, held);
		pthread_cond_broadcast(&keeper->changed);
	}
	return NULL;
}

static void add_job(struct keeper *keeper, struct held *held)
{
	if (!keeper->root || held->pending || held->cached)
		return;
	held->pending = true;
	vec_push(&keeper->copiers[held->kind == DSO_KERNEL || held->kind == DSO_MODULE ? COPIER_OF_KERNEL :
											 COPIER_OF_FILES]
			  .jobs,
		 held);
	pthread_cond_broadcast(&keeper->changed);
}

struct keeper *keeper_new(bool caching, size_t descriptors)
{
	struct keeper *keeper = NEW(struct keeper);

	*keeper = (struct keeper){
		.root = caching ? cache_root() : NULL,
		.descriptors_left = descriptors,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	for (struct copier *copier = keeper->copiers; copier < keeper->copiers + COPIERS; copier++) {
		copier->keeper = keeper;
		copier->thread = thread_start(run_copier, copier);
	}
	return keeper;
}

void keeper_free(struct keeper *keeper)
{
	if (!keeper)
		return;
	pthread_mutex_lock(&keeper->lock);
	keeper->closing = true;
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	for (struct copier *copier = keeper->copiers; copier < keeper->copiers + COPIERS; copier++) {
		pthread_join(copier->thread, NULL);
		vec_release(&copier->jobs);
	}
	vec_each (held, &keeper->files)
		cleanup_close(&(*held)->file.fd);
	kernel_cache_release(&keeper->kernel);
	interner_release(&keeper->keys);
	vec_release(&keeper->files);
	arena_release(&keeper->arena);
	free(keeper->root);
	free(keeper);
}

static bool is_held(const struct held *held)
{
	return held->pending || held->cached || held->file.fd >= 0;
}

bool keeper_has(struct keeper *keeper, const char *path, const struct build_id *id)
{
	HOLD(&keeper->lock);
	return is_held(held_for(keeper, path, id));
}

/* Lets go of the oldest file that is safe in the cache or that nothing has hit. */
static void free_a_descriptor(struct keeper *keeper)
{
	vec_each (each, &keeper->files) {
		struct held *held = *each;

		if (!held->pending && held->file.fd >= 0 && (held->cached || !held->wanted)) {
			close(take_fd(&held->file.fd));
			held->copied = false;
			keeper->descriptors_left++;
			return;
		}
	}
}

void keeper_hold(struct keeper *keeper, const struct kept_file *file)
{
	AUTO_CLOSE int fd = file->fd;

	HOLD(&keeper->lock);

	struct held *held = held_for(keeper, file->path, &file->id);

	if (!is_held(held) && !keeper->descriptors_left)
		free_a_descriptor(keeper);
	if (is_held(held) || !keeper->descriptors_left)
		return;
	keeper->descriptors_left--;
	held->file =
		(struct kept_file){held->file.path, file->id, file->hashed, take_fd(&fd), file->status, file->copy_now};
	if (held->wanted || (file->copy_now && can_be_overwritten(file)))
		add_job(keeper, held);
}

void keeper_store(struct keeper *keeper, const struct dso *dso)
{
	if (!dso->identity.build_id.size && !dso->identity.hash.size)
		return;

	HOLD(&keeper->lock);

	struct held *held = held_for_dso(keeper, dso);

	if (held->wanted)
		return;
	if (!held->pending)
		held->kind = dso->kind;
	held->wanted = true;
	add_job(keeper, held);
}

/* The lock must be held. */
static const struct held *settled(struct keeper *keeper, const struct dso *dso)
{
	const struct held *held = held_for_dso(keeper, dso);

	while (held->pending)
		pthread_cond_wait(&keeper->changed, &keeper->lock);
	return held;
}

void keeper_wait(struct keeper *keeper, const struct dso *dso)
{
	HOLD(&keeper->lock);
	settled(keeper, dso);
}

int keeper_open(void *context, const struct dso *dso)
{
	struct keeper *keeper = context;

	HOLD(&keeper->lock);

	const struct held *held = settled(keeper, dso);

	return held->file.fd < 0 ? -1 : fcntl(held->file.fd, F_DUPFD_CLOEXEC, 0);
}
