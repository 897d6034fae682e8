#include "symbol/source.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/guarded.h"
#include "base/sort.h"
#include "base/text.h"
#include "symbol/dsos.h"

#include <ctype.h>
#include <md5.h>

#define MAX_SOURCE_SIZE (256 * MIB)

enum { TAB_WIDTH = 8 };

void sources_release(struct sources *sources)
{
	vec_each (text, &sources->texts)
		vec_release(&(*text)->lines);
	vec_release(&sources->texts);
	interner_release(&sources->keys);
	arena_release(&sources->arena);
}

static bool checksum_is_listed(struct source_text *text, const char *bytes, size_t size)
{
	MD5_CTX state;

	MD5Init(&state);
	MD5Update(&state, (const u8 *)bytes, size);
	MD5Final(text->checksum, &state);
	return memmem(text->file->checksums, text->file->checksums_size, text->checksum, sizeof(text->checksum));
}

/* A checkout may have other line ends than the one that was compiled. */
static bool matches_checksum(struct source_text *text, const struct buffer *contents)
{
	AUTO_BUFFER other = {0};
	bool has_returns = memchr(contents->at, '\r', contents->size);

	if (checksum_is_listed(text, contents->at, contents->size))
		return true;
	for (size_t i = 0; i < contents->size; i++) {
		if (contents->at[i] == '\n' && !has_returns)
			buffer_add_char(&other, '\r');
		if (contents->at[i] != '\r')
			buffer_add_char(&other, contents->at[i]);
	}
	return checksum_is_listed(text, buffer_string(&other), other.size);
}

static void split_lines(struct source_text *text, char *bytes, size_t size)
{
	char *end = bytes + size;

	text->lines.count = 0;
	for (char *at = bytes + bom_length(bytes); at < end; at++) {
		vec_push(&text->lines, at);
		while (at < end && *at != '\n' && *at != '\r')
			at++;

		bool two_bytes = at[0] == '\r' && at[1] == '\n';

		*at = '\0';
		at += two_bytes;
	}
}

u64 source_build_time(struct dso *dso, const struct source_file *file)
{
	if (file && file->built)
		return file->built;
	if (dso->jit)
		return dso->dsos->knows_times ? dso->dsos->clock_origin + dso->mapped_at : 0;

	const struct elf_file *program = dso_image(dso) ? dso->image : dso->debug;

	return program ? timespec_ns(program->status.st_mtim) : 0;
}

/* Takes over `owned_path`. A better candidate replaces a worse. */
static void try_source(struct sources *sources, struct source_text *text, char *owned_path, u64 built)
{
	AUTO_FREE char *path = owned_path;
	AUTO_CLOSE int fd = path && text->state != SOURCE_SOUND ? open_stored(path) : -1;
	AUTO_BUFFER contents = {0};
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !status.st_size || (u64)status.st_size > MAX_SOURCE_SIZE ||
	    buffer_add_rest(&contents, fd))
		return;

	enum source_state state = text->file->checksums ?
					  matches_checksum(text, &contents) ? SOURCE_SOUND : SOURCE_DIFFERENT :
				  timespec_ns(status.st_mtim) > built ? SOURCE_NEWER :
									SOURCE_SOUND;

	if (text->state != SOURCE_MISSING && state >= text->state)
		return;
	text->state = state;
	text->found_path = arena_strdup(&sources->arena, path);
	split_lines(text, arena_copy(&sources->arena, contents.at, contents.size), contents.size);
}

static char *prefixed_path(const struct source_options *options, const char *path)
{
	path += *path == '/';
	for (u64 i = 0; i < options->prefix_strip && strchr(path, '/'); i++)
		path = strchr(path, '/') + 1;
	return path_climbs(path) ? NULL : string_format("%s/%s", options->prefix, path);
}

static void find_source(struct sources *sources, struct source_text *text, struct dso *dso)
{
	const struct source_file *file = text->file;
	const char *symfs = dso->dsos->options.symfs;
	const struct elf_file *described = dso->debug ? dso->debug : dso->image;

	if (file->kept_count) {
		text->state = file->kept_newer ? SOURCE_NEWER : SOURCE_SOUND;
		text->found_path = file->path;
		return;
	}

	u64 built = source_build_time(dso, file);

	if (sources->options.prefix)
		try_source(sources, text, prefixed_path(&sources->options, file->path), built);
	/* What the user pointed at is not passed over for something else. */
	if (text->state != SOURCE_MISSING)
		return;
	if (symfs && !path_climbs(file->path))
		try_source(sources, text, string_format("%s/%s", symfs, file->path), built);
	try_source(sources, text, string_copy(file->given_path), built);
	try_source(sources, text, string_copy(file->path), built);
	/* A server finds source by build-id, so its age says nothing. */
	if (text->state != SOURCE_SOUND && described && file->given_path[0] == '/')
		try_source(sources, text,
			   debuginfod_download(&dso->dsos->servers, DOWNLOAD_SOURCE, &described->build_id,
					       file->given_path),
			   UINT64_MAX);
}

struct source_text *sources_get(struct sources *sources, struct dso *dso, const struct source_file *file)
{
	AUTO_BUFFER key = {0};

	if (file == sources->last_file)
		return sources->last_text;
	buffer_add_u32(&key, dso->id * 2 + (file->kept_count > 0));
	buffer_add_string(&key, file->path);

	u32 id = intern(&sources->keys, key.at, key.size);

	if (id == sources->texts.count) {
		struct source_text *text = ARENA_NEW(&sources->arena, struct source_text);

		text->file = file;
		find_source(sources, text, dso);
		vec_push(&sources->texts, text);
	}
	sources->last_file = file;
	return sources->last_text = sources->texts.at[id];
}

static bool is_word_character(char c)
{
	return isalnum((u8)c) || c == '_';
}

static bool has_word(const char *line, const char *word, size_t length)
{
	for (const char *at = line; (at = memmem(at, strlen(at), word, length)); at++)
		if ((at == line || !is_word_character(at[-1])) && !is_word_character(at[length]))
			return true;
	return false;
}

void source_check_declaration(struct source_text *text, const struct declaration *declaration)
{
	const char *name = declaration->name ? declaration->name + (declaration->name[0] == '~') : "";
	const char *line = source_line(text, declaration->place.line);
	size_t length = 0;

	while (is_word_character(name[length]))
		length++;
	/* Lambdas and closures have names that their source does not. */
	if (text->state != SOURCE_NEWER || text->file->kept_count || !length || !declaration->place.line ||
	    starts_with(name, "operator()") || starts_with(name, "_FUN"))
		return;
	if (!line || !has_word(line, name, length)) {
		text->state = SOURCE_DIFFERENT;
		text->moved_function = declaration->name;
	}
}

const char *source_line(const struct source_text *text, u32 number)
{
	const struct source_file *file = text->file;
	size_t kept = count_up_to_key(file->kept_lines, file->kept_count, sizeof(*file->kept_lines), number);

	if (file->kept_count)
		return kept && file->kept_lines[kept - 1].number == number ? file->kept_lines[kept - 1].text : NULL;
	return text->state != SOURCE_DIFFERENT && number && number <= text->lines.count ? text->lines.at[number - 1] :
											  NULL;
}

void source_line_add(struct buffer *out, const char *line)
{
	size_t column = 0;

	for (const u8 *at = (const u8 *)line; *at; column++) {
		size_t length = printable_length((const char *)at);

		if (length) {
			buffer_add(out, at, length);
		} else if (*at == '\t') {
			buffer_add_repeated(out, ' ', (ptrdiff_t)(TAB_WIDTH - column % TAB_WIDTH));
			column |= TAB_WIDTH - 1;
		} else if (*at >= 0xa0) {
			buffer_add(out, (u8[]){0xc0 | *at >> 6, 0x80 | (*at & 0x3f)}, 2);
		} else if (*at != '\f') {
			buffer_add_format(out, "\\x%02x", *at);
		}
		at += MAX(length, 1);
	}
}

char *source_explanation(const struct source_text *text, const struct dso *dso)
{
	const char *cure =
		"so it is not shown; restore it, give the right tree with --prefix, or rebuild and record again";

	if (text->state == SOURCE_MISSING)
		return string_format("%s was not found; say where it is with --prefix and --prefix-strip",
				     text->file->path);
	if (text->state == SOURCE_NEWER)
		return string_format("%s is newer than %s, so it may not be what was compiled", text->found_path,
				     dso->short_name);
	if (text->state == SOURCE_DIFFERENT && text->moved_function)
		return string_format("%s is newer than %s and %s is no longer on its line, %s", text->found_path,
				     dso->short_name, text->moved_function, cure);
	if (text->state == SOURCE_DIFFERENT)
		return string_format("%s is not what %s was compiled from (its checksum differs), %s", text->found_path,
				     dso->short_name, cure);
	return NULL;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(((const struct interned *)a)->bytes, ((const struct interned *)b)->bytes);
}

void say_included_sources(const char *lead, struct interner *paths)
{
	size_t files = paths->items.count;

	notice("%s source from %zu file%s%s", lead, files, files == 1 ? "" : "s", files ? ":" : "");
	vec_sort(&paths->items, by_text);
	vec_each (path, &paths->items)
		notice("  %s", (const char *)path->bytes);
}
