/*
 * A process's generated code. An address there means different functions at different times, so each function gets
 * addresses of its own, far above any real ones, and placements say which stood where from when.
 */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

struct dso;

struct placement {
	u64 time;
	u64 start, size; /* at run time */
	u64 address;	 /* of `start`, among the function's own */
};

typedef VEC(struct placement) placement_vec;

/* V8 buffers its jitdump, so samples can be named after dead code before we learn of what has taken its place. */
struct belated_placement {
	struct placement placement;
	u64 learned_at; /* the time of the last such sample */
};

struct jit_line {
	u64 offset; /* in the function */
	const struct source_file *file;
	u32 line;
};

struct jit_function {
	const char *name;
	u64 start, size;
	u64 code_offset; /* in the jitdump file, or 0 */
	const struct jit_line *lines;
	size_t line_count;
	u64 verified_at; /* how long the log was when the process last had this code */
};

enum jit_format { JIT_MAP, JIT_DUMP, JIT_FORMATS };

/* A perf-PID.map or jitdump file, which may still be growing. */
struct jit_log {
	int fd;
	bool opened, broken;
	u64 offset;    /* how far it has been read */
	char tail[16]; /* the bytes before that, which show whether the file has been written anew */
	VEC(struct jit_function) functions;
	/* Of a jitdump: */
	bool foreign, has_times;
	u64 torn_at; /* its size when it last ended within an entry, which shows that its writer buffers; or 0 */
	u16 machine;
	struct jit_function next; /* the lines that wait for their function */
};

struct jit_code {
	s32 pid;
	const char *command;   /* the process's name, which tells what runtime it is */
	const char *dump_path; /* as it was mapped, or NULL */
	u64 dump_inode;
	struct jit_log logs[JIT_FORMATS];
	placement_vec placements;	       /* from the logs */
	VEC(struct belated_placement) belated; /* for the embedder to take */
	size_t applied;			       /* of the placements, or of the embedded ones */
	bool uses_embedded, reuses_addresses;
	struct map_groups *current; /* offsets are a placement's index, shifted */
	u64 now;
	struct map_groups *last; /* likewise, with all of the logs' placements */
	size_t last_applied;
	bool looked_for_dump, looked_for_map;
	bool polled; /* by the recorder */
};

void jit_code_free(struct jit_code *jit);

/* Applies the placements up to `time`. True if there were any. */
bool jit_code_advance(struct dso *dso, u64 time);

/* The index plus one of the placement that holds a run-time address now, or 0. `piece` is what is left of it. */
u32 jit_code_placement_at(struct dso *dso, u64 run_time_address, struct placement *piece);
/* For the recorder: if the process has other code there than a lagging jitdump says, takes the name away from now on.
 */
void jit_code_verify(struct dso *dso, u64 run_time_address);
/* A run-time address in the function's own terms. */
u64 jit_code_address(const struct dso *dso, u32 placement, u64 run_time_address);
/* For an address that had no placement in its time: by what is known at last. Reads the process's perf map. */
bool jit_code_last_placement(struct dso *dso, u64 run_time_address, struct placement *piece);

/* By one of its own addresses; NULL unless it is from a log that is at hand. `start` gets its first. */
struct jit_function *jit_code_function_at(struct dso *dso, u64 address, u64 *start);
/* Appends its code, if a jitdump has it. */
bool jit_code_read(struct dso *dso, const struct jit_function *function, struct buffer *code);

/* Which option makes this runtime name its code. */
const char *jit_code_advice(const struct jit_code *jit);

/* The rest is for jit-log.c and those who find the files. */

/* Takes over `fd`, and reads what is there. `time` is for entries that have none. */
void jit_log_open(struct dso *dso, enum jit_format format, int fd, u64 time);
/* Reads what has been added. */
void jit_log_read(struct dso *dso, enum jit_format format, u64 time);
/* Returns the function's first address. */
u64 jit_code_add_function(struct jit_code *jit, enum jit_format format, const struct jit_function *function);
void jit_code_add_placement(struct jit_code *jit, struct placement placement);

/* Where the file of a recorded process is on this machine, or in the cache; -1 if it is nowhere. */
int jit_file_open(struct dso *dso, enum jit_format format);
/* The id under which the cache keeps that file. */
struct cache_key jit_file_cache_key(const struct dso *dso, enum jit_format format);
