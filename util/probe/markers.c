#include "probe/markers.h"

#include "base/cursor.h"
#include "base/error.h"
#include "base/text.h"
#include "probe/locations.h"

#include <ctype.h>
#include <fnmatch.h>

enum { NOTE_STAPSDT = 3 };

static u64 take_address(struct cursor *note, const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? cursor_u64(note) : cursor_u32(note);
}

static void add_markers(const struct elf_file *file, site_vec *markers)
{
	struct section notes, base;
	Elf_Data *data = elf_file_section_named(file, ".note.stapsdt", &notes) ? elf_getdata(notes.scn, NULL) : NULL;
	bool has_base = elf_file_section_named(file, ".stapsdt.base", &base);
	size_t name, body;
	GElf_Nhdr header;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &name, &body));) {
		struct cursor note = cursor_over((const u8 *)data->d_buf + body, header.n_descsz);
		u64 address = take_address(&note, file), linked_base = take_address(&note, file);
		u64 semaphore = take_address(&note, file), moved = has_base ? base.header.sh_addr - linked_base : 0;
		struct site site = {address + moved, .semaphore = semaphore ? semaphore + moved : 0};

		site.provider = cursor_string(&note);
		site.name = cursor_string(&note);
		site.operands = cursor_string(&note);
		if (header.n_type == NOTE_STAPSDT && !note.overrun && address)
			vec_push(markers, site);
	}
}

int sites_of_marker(struct subject *subject, const struct probe_point *point, site_vec *sites)
{
	AUTO_VEC site_vec markers = {0};
	AUTO_INTERNER listed = {0};
	AUTO_BUFFER list = {0};

	if (subject->dso->kind != DSO_FILE)
		return error("%s is a marker, so say with -x which program or library has it", point->text);
	add_markers(subject->given, &markers);
	vec_sort_by_key(&markers);
	vec_each (marker, &markers) {
		const char *line = arena_format(&subject->arena, "\n  %%%s:%s", marker->provider, marker->name);

		if (fnmatch(point->provider, marker->provider, 0) == 0 && fnmatch(point->marker, marker->name, 0) == 0)
			vec_push(sites, *marker);
		if (intern_is_new(&listed, line, strlen(line)))
			buffer_add_string(&list, line);
	}
	if (sites->count)
		return 0;
	return error("%s has no marker %s; it has %s%s", subject->name, point->text,
		     list.size ? "these:" : "none at all", buffer_string(&list));
}

static bool parse_signed(const char *text, s64 *value)
{
	char *end;

	*value = *text == '-' ? strtoll(text, &end, 0) : (s64)strtoull(text, &end, 0);
	return !*end;
}

/* "total", "8+total" or "total+8" */
static bool locate_symbol(struct subject *subject, char *text, struct location *location)
{
	char *plus = strchr(text, '+');
	bool number_first = plus && isdigit((u8)*text);

	if (plus)
		*plus++ = '\0';

	const struct symtab_entry *symbol = symtab_only(subject_variables(subject), number_first ? plus : text);

	if (!symbol || !parse_signed(number_first ? text : plus ?: "", &location->offset))
		return false;
	*location = (struct location){BASE_ADDRESS, .offset = (s64)(symbol->start + (u64)location->offset),
				      .in_memory = true};
	return true;
}

/* "%edi", "$5", "-8(%rbp)" and "total(%rip)" on x86; "x1", "5" and "[sp, 16]" on arm64. */
static bool locate_operand(struct subject *subject, char *text, struct location *location)
{
	char *bracket = strpbrk(text, "(["), *comma = strchr(text, ',');
	const char *offset = "";

	*location = (struct location){BASE_FETCH, .in_memory = bracket};
	if (bracket) {
		offset = *bracket == '(' ? text : comma ? comma + 1 + strspn(comma + 1, " #") : "";
		if (*bracket == '(' && (comma || strchr(text, ':')))
			return false;
		text[strcspn(text, ")]")] = '\0';
		*bracket = '\0';
		if (comma)
			*comma = '\0';
		if (string_equal(bracket + 1, "%rip"))
			return locate_symbol(subject, text, location);
		text = bracket + 1;
	} else if (*text == '$' || *text == '-' || isdigit((u8)*text)) {
		location->base = BASE_CONSTANT;
		return (*text == '$' || subject->file->header.e_machine == EM_AARCH64) &&
		       parse_signed(text + (*text == '$'), &location->offset);
	}
	location->fetch = register_in_assembly(subject->registers, text);
	return location->fetch && parse_signed(offset, &location->offset);
}

static struct fetch fetch_operand(struct subject *subject, const struct site *site, char *operand)
{
	struct fetch fetch = {.optional = true};
	struct location location;
	const char *whole = arena_strdup(&subject->arena, operand);
	long size = strtol(operand, &operand, 10), bytes = size < -8 || size > 8 ? 0 : labs(size);

	if (!subject->registers || *operand != '@' || !bytes || bytes & (bytes - 1) ||
	    !locate_operand(subject, operand + 1, &location) ||
	    (!location.in_memory && bytes > subject->registers->word_size))
		fetch.problem = arena_format(&subject->arena, "the kernel cannot fetch '%s'", whole);
	else
		fetch.problem = location_text(subject, site, &location, &fetch.text);
	fetch.type = arena_format(&subject->arena, "%c%ld", size < 0 ? 's' : 'u', 8 * bytes);
	return fetch;
}

void marker_add_fetches(struct subject *subject, const struct site *site, fetch_vec *fetches)
{
	int number = 0;

	for (const char *at = site->operands; *(at += strspn(at, " "));) {
		size_t length = strcspn(at, " ");

		while (at[length] && at[length - 1] == ',')
			length += 1 + strcspn(at + length + 1, " ");

		struct fetch fetch = fetch_operand(subject, site, arena_copy(&subject->arena, at, length));

		fetch.name = fetch.source = arena_format(&subject->arena, "arg%d", ++number);
		vec_push(fetches, fetch);
		at += length;
	}
}
