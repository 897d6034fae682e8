/* Reads perf-PID.map and jitdump files, as far as they have been written whole. */
#include "symbol/jit-code.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "symbol/dsos.h"
#include "symbol/lines.h"

#include <ctype.h>
#include <time.h>

#define DUMP_MAGIC 0x4a695444
#define READ_SIZE MIB
#define LONGEST_LINE (4 * MIB)
#define LARGEST_ENTRY (256 * MIB)

enum { DUMP_HEADER_SIZE = 40, ENTRY_HEADER_SIZE = 16, DUMP_USES_CPU_COUNTER = 1 };
enum { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO };

static void add_placed(struct dso *dso, enum jit_format format, struct jit_function function, u64 time)
{
	function.size = MIN(function.size, UINT32_MAX);

	u64 address = jit_code_add_function(dso->jit, format, &function);

	/* With both files, the dump says the same and has times. */
	if (function.size && (format == JIT_DUMP || !dso->jit->logs[JIT_DUMP].opened))
		jit_code_add_placement(dso->jit, (struct placement){time, function.start, function.size, address});
}

/* "START SIZE name", in hex. Returns how much was whole lines. */
static size_t read_map_lines(struct dso *dso, char *text, size_t size, u64 time)
{
	char *line = text;

	for (char *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
		struct jit_function function = {0};
		char *size_at, *name, saved = *end;

		*end = '\0';
		function.start = strtoull(line + bom_length(line), &size_at, 16);
		function.size = strtoull(size_at, &name, 16);
		if (size_at > line && name > size_at && isblank((u8)*name)) {
			size_t length = strcspn(name += strspn(name, " \t"), "\r");

			while (length && isblank((u8)name[length - 1]))
				length--;
			function.name = arena_copy(&dso->arena, name, length);
			if (length)
				add_placed(dso, JIT_MAP, function, time);
		} else if (line[strspn(line, " \t\r")]) {
			dso_set_problem(dso, "%s has lines that are not 'START SIZE name', which were left out",
					dso->path);
		}
		*end = saved;
	}
	return (size_t)(line - text);
}

static bool read_lines(struct dso *dso, struct jit_log *log, struct cursor body)
{
	u64 start = cursor_u64(&body), count = cursor_u64(&body);
	struct jit_line *lines = arena_alloc(&dso->arena, MIN(count, body.left / 17) * sizeof(*lines));
	struct source_file *file = NULL;

	log->next = (struct jit_function){.start = start, .lines = lines};
	if (count > body.left / 17)
		return false;
	for (; count; count--) {
		u64 address = cursor_u64(&body);
		u32 line = cursor_u32(&body);

		cursor_u32(&body);

		const char *path = cursor_string(&body);

		if (body.overrun)
			return false;
		/* "\xff" stands for the same file as before. */
		if (!file || (!string_equal(path, file->path) && !string_equal(path, "\xff"))) {
			file = ARENA_NEW(&dso->arena, struct source_file);
			file->path = file->given_path =
				arena_strdup(&dso->arena, after_prefix(path, "file://") ?: path);
		}
		lines[log->next.line_count++] = (struct jit_line){address - start, file, line};
	}
	return !body.overrun;
}

/* V8 adds the offset that code would have in the ELF files which upstream makes; no function starts with a gap so
 * large. */
static void undo_elf_offset(struct jit_function *function)
{
	enum { TEXT_OFFSET = 0x40 };
	bool from_v8 = starts_with(function->name, "JS:") || starts_with(function->name, "LazyCompile:") ||
		       starts_with(function->name, "Function:");

	for (size_t i = 0; from_v8 && function->lines[0].offset >= TEXT_OFFSET && i < function->line_count; i++)
		((struct jit_line *)function->lines)[function->line_count - 1 - i].offset -= TEXT_OFFSET;
}

static bool read_entry(struct dso *dso, struct jit_log *log, u32 kind, struct cursor body, u64 time, u64 end_offset)
{
	struct jit_function function = {0};

	if (kind == CODE_DEBUG_INFO)
		return read_lines(dso, log, body);
	if (kind != CODE_LOAD && kind != CODE_MOVE)
		return true;
	cursor_take(&body, 2 * sizeof(u32) + sizeof(u64)); /* pid, tid, and the address once more */
	function.start = cursor_u64(&body);

	u64 moved_to = kind == CODE_MOVE ? cursor_u64(&body) : 0;
	struct placement old;

	function.size = cursor_u64(&body);
	cursor_u64(&body);
	if (kind == CODE_MOVE) {
		if (!body.overrun && jit_code_last_placement(dso, function.start, &old))
			jit_code_add_placement(dso->jit,
					       (struct placement){time, moved_to, function.size,
								  old.address + (function.start - old.start)});
		return !body.overrun;
	}
	function.name = arena_strdup(&dso->arena, cursor_string(&body));
	function.code_offset = end_offset - body.left;
	if (body.overrun || function.size > body.left)
		return false;
	if (log->next.start == function.start && log->next.line_count) {
		function.lines = log->next.lines;
		function.line_count = log->next.line_count;
		undo_elf_offset(&function);
	}
	log->next.line_count = 0;
	add_placed(dso, JIT_DUMP, function, time);
	return true;
}

static size_t read_dump_header(const struct dso *dso, struct jit_log *log, struct cursor header)
{
	u32 magic = cursor_u32(&header);

	log->foreign = header.foreign = magic != DUMP_MAGIC;
	cursor_u32(&header);

	u32 size = cursor_u32(&header);

	log->machine = (u16)cursor_u32(&header);
	cursor_take(&header, 2 * sizeof(u32) + sizeof(u64));

	const struct perf_event_attr *attr = &dso->dsos->recording->events.at[0]->attr;

	log->has_times =
		!(cursor_u64(&header) & DUMP_USES_CPU_COUNTER) && attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
	log->broken = !header.overrun &&
		      ((log->foreign && magic != __builtin_bswap32(DUMP_MAGIC)) || size < DUMP_HEADER_SIZE);
	return header.overrun || log->broken ? 0 : size;
}

static size_t read_dump_entries(struct dso *dso, struct jit_log *log, struct cursor bytes, u64 time)
{
	size_t used = 0;

	if (!log->offset)
		return read_dump_header(dso, log, bytes);
	for (bytes.foreign = log->foreign; bytes.left >= ENTRY_HEADER_SIZE && !log->broken;) {
		u32 kind = cursor_u32(&bytes), size = cursor_u32(&bytes);
		u64 stamp = cursor_u64(&bytes);
		struct cursor body = {bytes.at, size - ENTRY_HEADER_SIZE, log->foreign, false};

		log->broken = size < ENTRY_HEADER_SIZE || size > LARGEST_ENTRY;
		if (log->broken || !cursor_take(&bytes, body.left))
			break;
		used += size;
		if (!read_entry(dso, log, kind, body, log->has_times ? stamp : time, log->offset + used))
			dso_set_problem(dso, "%s has a damaged entry before byte %" PRIu64 ", which was left out",
					dso->jit->dump_path, log->offset + used);
	}
	return used;
}

static bool was_rewritten(const struct jit_log *log)
{
	char tail[sizeof(log->tail)];
	size_t size = MIN(log->offset, sizeof(tail));

	return size && (!read_exactly(log->fd, tail, size, log->offset - size) || memcmp(tail, log->tail, size) != 0);
}

void jit_log_read(struct dso *dso, enum jit_format format, u64 time)
{
	struct jit_log *log = &dso->jit->logs[format];
	size_t wanted = READ_SIZE;
	AUTO_BUFFER bytes = {0};

	if (!log->opened || log->broken)
		return;
	if (format == JIT_MAP && was_rewritten(log))
		log->offset = 0;
	for (ssize_t got;
	     !log->broken && (got = pread(log->fd, buffer_room(&bytes, wanted), wanted, (off_t)log->offset)) > 0;) {
		size_t used = format == JIT_MAP ? read_map_lines(dso, bytes.at, (size_t)got, time) :
						  read_dump_entries(dso, log, cursor_over(bytes.at, (size_t)got), time);

		log->offset += used;
		if (!used && (size_t)got < wanted) {
			log->torn_at = log->offset + (u64)got;
			break;
		}
		log->broken |= !used && wanted > (format == JIT_MAP ? LONGEST_LINE - 1 : LARGEST_ENTRY);
		wanted *= used ? 1 : 2;
	}
	if (format == JIT_MAP)
		read_exactly(log->fd, log->tail, MIN(log->offset, sizeof(log->tail)),
			     log->offset - MIN(log->offset, sizeof(log->tail)));
	if (log->broken)
		dso_set_problem(dso,
				"%s is damaged at byte %" PRIu64 ", so the code that it lists after that has no names",
				format == JIT_MAP ? dso->path : dso->jit->dump_path, log->offset);
}

void jit_log_open(struct dso *dso, enum jit_format format, int fd, u64 time)
{
	struct jit_log *log = &dso->jit->logs[format];

	if (log->opened) {
		close(fd);
		return;
	}
	log->fd = fd;
	log->opened = true;
	jit_log_read(dso, format, time);
}
