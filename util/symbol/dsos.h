/* The dsos of one recording, and what they share: where to look for files, and the kernel's symbol lists. */
#pragma once

#include "base/intern.h"
#include "data/recording.h"
#include "symbol/debuginfod.h"
#include "symbol/dso.h"

#include <pthread.h>

struct symbol_options {
	const char *symfs;    /* a folder that stands for the recording machine's root */
	const char *kallsyms; /* a copy of that machine's /proc/kallsyms */
	const char *vmlinux;
	bool ignore_vmlinux; /* look for none */
	bool mangled;
	bool may_download;
	bool with_variables; /* read where they are, as well as the lines */
};

/* Where the recording was made, as far as it says. */
enum origin { ORIGIN_UNKNOWN, ORIGIN_HERE, ORIGIN_ELSEWHERE };

enum kallsyms_source { KALLSYMS_GIVEN, KALLSYMS_CACHED, KALLSYMS_RUNNING, KALLSYMS_SOURCES };

/* A file's time of change can be this much too early. */
#define FILE_TIME_TICK (10 * NS_PER_MS)

struct dsos {
	const struct recording *recording;
	struct symbol_options options;
	enum origin origin;
	bool same_kernel_release; /* it names this machine and the release that runs now */
	const char *release;	  /* of the recorded kernel, fit to be part of a path */
	struct debuginfod servers;
	u64 fingerprint;       /* tells this recording from others, without reading it */
	char *cache;	       /* its root, or NULL */
	VEC(struct dso *) all; /* by id */
	struct interner keys;  /* of `all`, with the same ids */
	struct interner paths;
	TABLE(struct {
		u32 key; /* its number in the recording */
		struct embedded *embedded;
	}) embedded;
	struct dso *kernel; /* the first one mapped */

	/* By the wall clock, erring late: when the recording's clock read 0. And erring early: when sampling began. */
	u64 clock_origin, began;
	bool knows_times;

	/* The recorder's way to hand over files that it holds: returns a new descriptor, or -1. */
	int (*open_held)(void *context, const struct dso *dso);
	void *open_held_context;

	pthread_mutex_t kallsyms_lock;
	struct kallsyms *kallsyms[KALLSYMS_SOURCES];
	bool kallsyms_tried[KALLSYMS_SOURCES];
};

/* Fails when an option names something that cannot be read. */
int symbol_options_check(const struct symbol_options *options);
/* For a -k that elf_file_open() has just failed on. */
const char *explain_unusable_vmlinux(struct arena *arena, const char *path);

void dsos_init(struct dsos *dsos, const struct recording *recording, const struct symbol_options *options);
void dsos_release(struct dsos *dsos);

struct dso_key {
	enum dso_kind kind;
	char level;
	const char *path;
	struct identity identity;
	u64 base, size;
	u64 time; /* of the mapping; not part of the key */
};

struct dso *dsos_get(struct dsos *dsos, const struct dso_key *key);

/* From the recording's table, which goes by path. */
struct build_id dsos_listed_build_id(const struct dsos *dsos, const struct dso *dso);

/*
 * Downloads what the files in the recording's table will need, several at a time, rather than one by one as their
 * samples come up. Does nothing without $DEBUGINFOD_URLS.
 */
void dsos_download_ahead(struct dsos *dsos, bool for_lines);

struct embedded *dsos_embedded(struct dsos *dsos, u32 number);

/* One line for each dso that was hit and lacks names, or with `lines_wanted`, its file. -1 if an export is damaged. */
int dsos_explain_missing_names(const struct dsos *dsos, bool lines_wanted);
