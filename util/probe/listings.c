#include "probe/listings.h"

#include "base/error.h"
#include "base/text.h"
#include "probe/installed.h"
#include "probe/locations.h"
#include "probe/statements.h"
#include "probe/types.h"
#include "symbol/source.h"

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_sorted_lines(struct buffer *out, string_vec *lines)
{
	vec_sort(lines, compare_strings);
	vec_each (line, lines)
		if (line == lines->at || !string_equal(line[-1], *line))
			buffer_add_format(out, "%s\n", *line);
}

void add_event_line(struct buffer *out, const char *group, const char *name, const char *description)
{
	AUTO_FREE char *event = string_format("%s:%s", group, name);

	buffer_add_format(out, "  %-20s (on ", event);
	buffer_add_printable(out, description);
	buffer_add_string(out, ")\n");
}

bool event_passes(const char *filter, const char *group, const char *name)
{
	AUTO_FREE char *event = string_format("%s:%s", group, name);

	return name_filter_passes(filter, strchr(filter, ':') ? event : name) == 1;
}

/* "PATH:0xOFFSET", or "[MODULE:]SYMBOL[+OFFSET]", taken apart. */
struct place {
	const char *owner; /* "" for the kernel */
	const char *symbol;
	u64 offset;
};

static struct place parse_place(struct arena *arena, const struct installed_probe *probe)
{
	char *text = arena_strdup(arena, probe->place), *colon = strrchr(text, ':'), *rest = colon ? colon + 1 : text;
	struct place place = {colon ? text : ""};

	if (colon)
		*colon = '\0';
	place.symbol = probe->in_kernel ? strsep(&rest, "+") : NULL;
	place.offset = rest ? strtoull(rest, NULL, 0) : 0;
	return place;
}

static bool address_of(const struct subject *subject, const struct place *place, u64 *address)
{
	if (!subject->dso || subject->hidden)
		return false;
	if (!place->symbol)
		return elf_file_address_of(subject->given, place->offset, address);

	const struct symtab_entry *symbol = symtab_only(&subject->names, place->symbol);

	*address = symbol ? symbol->start + place->offset : 0;
	return symbol;
}

/* As a user would write it: "work:4@work.c" or "work+12". */
static void add_point(struct buffer *text, struct subject *subject, u64 address, bool returns)
{
	const struct symtab_entry *function = symtab_find(&subject->functions, address);
	bool at_start = function && function->start == address;
	struct scope *scope = at_start ? scope_of_function_at(subject, address) : scope_at(subject, address, NULL);
	struct declaration declared = scope_declaration(subject, scope);
	struct source_place place =
		scope ? dso_line_at(subject->dso, address + subject->dso->file_slide) : declared.place;
	bool at_entry = at_start || (scope && entry_start(&scope_function(scope)->entry) == address);
	bool by_line = declared.name && same_file(place.file, declared.place.file) && place.line > declared.place.line;

	if (at_start)
		demangle(text, function->name, NAME_SHORT);
	else
		buffer_add_string(text, (at_entry || by_line) && declared.name ? declared.name :
										 subject_describe(subject, address));
	if (!at_entry && by_line)
		buffer_add_format(text, ":%u", place.line - declared.place.line);
	if (returns)
		buffer_add_string(text, "%return");
	if ((at_entry || by_line) && declared.place.file)
		buffer_add_format(text, "@%s", declared.place.file->path);
}

static void add_description(struct buffer *text, struct subject *subject, const struct installed_probe *probe,
			    const struct place *place)
{
	u64 address;

	if (address_of(subject, place, &address))
		add_point(text, subject, address, probe->returns);
	else
		buffer_add_format(text, "%s%s", probe->place + strlen(place->owner) + (*place->owner != '\0'),
				  probe->returns ? "%return" : "");
	if (*place->owner)
		buffer_add_format(text, " in %s", place->owner);
	for (const char *at = probe->arguments; *at; at += strspn(at, " ")) {
		buffer_add_format(text, "%s %.*s", at == probe->arguments ? " with" : "", (int)strcspn(at, "= "), at);
		at += strcspn(at, " ");
	}
}

int list_installed(struct buffer *out, const char *filter)
{
	AUTO_VEC installed_vec probes = {0};
	AUTO_SUBJECT subject = {0};
	AUTO_ARENA arena = {0};
	const char *opened = NULL;

	if (installed_read(&arena, &probes))
		return -1;
	vec_each (probe, &probes) {
		struct place place = parse_place(&arena, probe);
		struct subject_options options = {.offline = true};
		AUTO_BUFFER description = {0};

		if (!event_passes(filter, probe->group, probe->name))
			continue;
		if (!opened || !string_equal(opened, place.owner)) {
			*(probe->in_kernel ? &options.module : &options.program) = *place.owner ? place.owner : NULL;
			subject_release(&subject);
			/* A file that has gone, or was named by a descriptor, leaves the kernel's own words. */
			if (starts_with(place.owner, "/proc/self/") || subject_open(&subject, &options))
				subject_release(&subject);
			opened = place.owner;
		}
		add_description(&description, &subject, probe, &place);
		add_event_line(out, probe->group, probe->name, buffer_string(&description));
	}
	return 0;
}

int list_functions(struct buffer *out, struct subject *subject, const char *filter, bool mangled)
{
	AUTO_VEC string_vec names = {0};
	AUTO_BUFFER name = {0};

	vec_each (symbol, &subject->names.entries) {
		name.size = 0;
		demangle(&name, symbol->name, mangled ? NAME_MANGLED : NAME_SHORT);
		if (name_filter_passes(filter, buffer_string(&name)) != 1 || starts_with(name.at, "__pfx_") ||
		    (subject->dso->kind == DSO_KERNEL && !subject_keeps_code(subject, symbol->start)))
			continue;
		name.size = 0;
		demangle(&name, symbol->name, mangled ? NAME_MANGLED : NAME_FULL);
		vec_push(&names, arena_printable(&subject->arena, arena_strdup(&subject->arena, buffer_string(&name))));
	}
	if (!subject->names.entries.count)
		return error("%s has no symbols; install its debug symbols", subject->name);
	add_sorted_lines(out, &names);
	return 0;
}

/* The folder stands for an unknown part of the path: Debian's kernel, say, is built below its source. */
static struct source_text *find_source(struct sources *sources, struct subject *subject, const struct source_file *file,
				       const char *folder)
{
	u64 strip = 0;

	for (const char *rest = file->path + 1;; rest++) {
		sources->options = (struct source_options){folder, strip++};

		struct source_text *text = sources_get(sources, subject->dso, file);

		if (!folder || text->state != SOURCE_MISSING || !(rest = strchr(rest, '/')))
			return text;
		sources_release(sources);
		*sources = (struct sources){0};
	}
}

static int check_source(struct subject *subject, struct source_text *text, const struct stretch *stretch)
{
	if (stretch->copies.count) {
		struct declaration declaration = scope_declaration(subject, stretch->copies.at->scope);

		source_check_declaration(text, &declaration);
	}
	if (text->state == SOURCE_MISSING)
		return error("%s was not found; give the folder of the source with -s", text->file->path);
	if (text->state == SOURCE_DIFFERENT)
		return error("%s is not what %s was compiled from; give the folder of that source with -s",
			     text->found_path, subject->name);
	if (text->state == SOURCE_NEWER) {
		AUTO_FREE char *doubt = source_explanation(text, subject->dso);

		warning("%s", doubt);
	}
	return 0;
}

/* A function's last lines may have no code, so it is taken to run on for as long as they are indented. */
static u32 function_end(const struct source_text *source, u32 first, u32 last_with_code)
{
	size_t indent = strspn(source_line(source, first) ?: "", " \t");

	for (u32 line = last_with_code; line > first && source_line(source, line); line++) {
		const char *text = source_line(source, line);
		size_t blanks = strspn(text, " \t");

		if (text[blanks] && blanks <= indent)
			return text[blanks] == '}' ? line : last_with_code;
	}
	return last_with_code;
}

int list_lines(struct buffer *out, struct subject *subject, const char *text, const char *source_folder)
{
	AUTO(stretch_release) struct stretch stretch = {0};
	AUTO(sources_release) struct sources sources = {0};
	AUTO_VEC int_vec marks = {0};
	struct probe_point point;
	const char *problem = probe_parse_lines(&subject->arena, text, &point);
	int status = problem ? error("cannot read '%s': %s", text, problem) : stretch_find(subject, &point, &stretch);

	if (status)
		return status == SITES_NONE ? sites_report_none(subject, &point) : -1;

	struct source_text *source = find_source(&sources, subject, stretch.file, source_folder);
	u32 base = stretch.first_line, first = MAX(base + point.line, 1);
	u64 last = MIN((u64)base + point.last_line, source->lines.count);

	if (check_source(subject, source, &stretch))
		return -1;
	stretch_mark_lines(subject, &stretch, &marks);
	if (point.function) {
		vec_grow_zeroed(&marks, MIN(base, source->lines.count) + 1);
		marks.at[MIN(base, source->lines.count)] = true;
		last = MIN(last, function_end(source, base, (u32)marks.count - 1));
	}
	if (first > last)
		return error("%s ends before that line", point.function ?: point.file);
	buffer_add_printable(out, arena_format(&subject->arena, "<%s%s%s:%u>", point.function ?: "",
					       point.function ? "@" : "", source->found_path, first - base));
	for (u32 line = first; line <= last; line++) {
		if (line < marks.count && marks.at[line])
			buffer_add_format(out, "\n%7u  ", line - base);
		else
			buffer_add_format(out, "\n%9s", "");
		source_line_add(out, source_line(source, line));
	}
	buffer_add_char(out, '\n');
	return 0;
}

static void add_variables_at(struct buffer *out, struct subject *subject, const struct site *site,
			     const variable_vec *variables, const char *filter)
{
	AUTO_VEC string_vec lines = {0};

	vec_each (variable, variables) {
		AUTO_BUFFER type = {0};
		struct location location;
		const char *problem = variable_locate(subject, site, variable, 0, 0, &location), *fetch;

		if (!problem &&
		    type_class_of(subject->dso->lines, type_of(subject->dso->lines, &variable->entry)) != TYPE_POINTER)
			problem = location_text(subject, site, &location, &fetch);
		if ((problem && !(problem == not_stored_yet && site->symbol)) ||
		    name_filter_passes(filter, variable->name) != 1)
			continue;
		add_type_name(&type, subject->dso->lines, &variable->entry);
		vec_push(&lines, arena_format(&subject->arena, "\t\t%s\t%s",
					      arena_printable(&subject->arena, buffer_string(&type)),
					      arena_printable(&subject->arena, variable->name)));
	}
	buffer_add_format(out, "\t@<%s>\n%s",
			  arena_printable(&subject->arena, subject_describe(subject, site->address)),
			  lines.count ? "" : "\t\t(No matched variables)\n");
	add_sorted_lines(out, &lines);
}

int list_variables(struct buffer *out, struct subject *subject, const char *text, const char *filter, bool with_globals)
{
	AUTO_VEC site_vec sites = {0};
	struct probe_spec spec;
	const char *problem = probe_parse(&subject->arena, text, &spec);

	if (problem || spec.argument_count || spec.point.returns)
		return error("cannot read '%s': %s", text,
			     problem ?: "-V takes a point with no arguments and no %return");
	if (!subject_lines(subject) || !subject->registers)
		return error("cannot list variables: %s", subject_lines(subject) ?
								  "perf does not know this processor's registers" :
								  subject_lacks_lines(subject));

	int status = sites_find(subject, &spec.point, false, &sites);

	if (status)
		return status == SITES_NONE ? sites_report_none(subject, &spec.point) : -1;
	buffer_add_format(out, "Available variables at %s\n", arena_printable(&subject->arena, spec.point.text));
	vec_each (site, &sites) {
		AUTO_VEC variable_vec variables = {0};

		site->scope = site->operands ? scope_at(subject, site->address, NULL) : site->scope;
		variables_local(subject, site, &variables);
		if (with_globals)
			variables_global(subject, site, &variables);
		add_variables_at(out, subject, site, &variables, filter);
	}
	return 0;
}
