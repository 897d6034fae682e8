/* Plays a recording through a session, giving whole samples with their threads. What report and script stand on. */
#pragma once

#include "data/deferred.h"
#include "data/reader.h"
#include "session/filter.h"
#include "session/traces.h"

struct replay_options {
	struct input_options input;
	struct symbol_options symbols;
	struct filter_options filter;
	bool verbose, quiet;
	bool is_live; /* it may go on for days */
};

/* clang-format off */
#define FORCE_OPTION(input) OPTION_FLAG('f', "force", &(input)->force, "read a recording that belongs to another user")

#define INPUT_OPTIONS(input) \
	OPTION_STRING('i', "input", &(input)->path, "file", "the recording (perf.data); - is standard input"), \
	FORCE_OPTION(input)

#define SYMBOL_FILE_OPTIONS(symbols, vmlinux_letter) \
	OPTION_STRING(0, "symfs", &(symbols)->symfs, "folder", "look for files under this folder instead of /"), \
	OPTION_STRING(0, "kallsyms", &(symbols)->kallsyms, "file", "a copy of the recorded machine's /proc/kallsyms"), \
	OPTION_STRING(vmlinux_letter, "vmlinux", &(symbols)->vmlinux, "file", "the recorded kernel's ELF file"), \
	OPTION_FLAG(0, "ignore-vmlinux", &(symbols)->ignore_vmlinux, "do not look for one")

#define SOURCE_OPTIONS(source) \
	OPTION_STRING(0, "prefix", &(source)->prefix, "folder", "look for source under this folder"), \
	OPTION_NUMBER(0, "prefix-strip", &(source)->prefix_strip, "n", "after dropping this many folders from each path")

/* The letters differ between upstream's commands. */
#define FILTER_OPTIONS(filter, comms_letter, dsos_letter, cpus_letter) \
	OPTION_STRING(comms_letter, "comms", &(filter)->comms, "comm[,comm...]", "only these commands"), \
	OPTION_STRING(dsos_letter, "dsos", &(filter)->dsos, "dso[,dso...]", "only these programs and libraries"), \
	OPTION_STRING(0, "pid", &(filter)->pids, "pid[,pid...]", "only these processes"), \
	OPTION_STRING(0, "tid", &(filter)->tids, "tid[,tid...]", "only these threads"), \
	OPTION_STRING(cpus_letter, "cpu", &(filter)->cpus, "list", "only these CPUs, as in 0,2-3"), \
	OPTION_STRING(0, "time", &(filter)->time, "span", "only this span: START,STOP in seconds, 10%/2 or 0%-10%")

#define DEMANGLE_OPTION(symbols) \
	OPTION_FLAG(0, "no-demangle", &(symbols)->mangled, "leave C++ and Rust names mangled")

/* What the commands that print samples by name take. */
#define REPLAY_OPTIONS(options, dsos_letter) \
	INPUT_OPTIONS(&(options)->input), \
	OPTION_FLAG('v', "verbose", &(options)->verbose, "say which files supply names; show addresses"), \
	FILTER_OPTIONS(&(options)->filter, 'c', dsos_letter, 'C'), \
	SYMBOL_FILE_OPTIONS(&(options)->symbols, 'k'), \
	DEMANGLE_OPTION(&(options)->symbols)

#define SYMBOLS_OPTION(options) \
	OPTION_STRING('S', "symbols", &(options)->filter.symbols, "symbol[,symbol...]", "only these functions")
/* clang-format on */

struct replay_item {
	const struct record *record;
	struct sample sample;  /* of any other record, its trailer */
	struct thread *thread; /* NULL unless it is a sample */
};

struct replay {
	struct reader *reader;
	struct recording *recording;
	struct session session;
	struct frames frames;
	struct traces traces;
	struct filter filter;
	struct progress progress;
	struct deferred_chains deferred;
	bool ended;
	bool checked_kernel, refused; /* the vmlinux that was given is another kernel's, so nothing is played */

	/* A sample that reads a group's counters stands for one sample of each. */
	struct replay_item group;
	u32 next_counter;
	TABLE(struct {
		struct {
			u64 id, tid;
		} key;
		u64 value;
	}) counters;

	u64 lost_in_rings, lost_reported, lost_tracking;
};

/* NULL after an error. */
struct replay *replay_open(const struct replay_options *options);
void replay_free(struct replay *replay);

static inline void cleanup_replay(struct replay **replay)
{
	replay_free(*replay);
}

#define AUTO_REPLAY AUTO(cleanup_replay) struct replay

/* The next sample or other record, which the session has seen. Valid until the next call. False at the end. */
bool replay_next(struct replay *replay, struct replay_item *item);

/* Reads all the rest, only to mark the dsos that samples and call chains hit. */
void replay_find_hits(struct replay *replay);

u64 replay_lost_samples(const struct replay *replay);
/* "perf.data has no samples", with the likely cause and the cure. The caller frees it. */
char *replay_explain_no_samples(const struct replay *replay);
/* Tells the user what was lost, damaged or could not be named. -1 for damage. */
int replay_finish(struct replay *replay);
