#include "symbol/kallsyms.h"

#include "base/guarded.h"
#include "base/text.h"

/* The list has no sizes. A gap larger than any function is the end of the code, or code with no names. */
#define LARGEST_FUNCTION (256 * KIB)
#define SMALLEST_PAGE (4 * KIB)

static char *take_hex(char *at, u64 *value)
{
	static const u8 digit_plus_one[256] = {
		['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16, ['A'] = 11, 12, 13, 14, 15, 16,
	};
	u64 number = 0;

	for (u8 digit; (digit = digit_plus_one[(u8)*at]); at++)
		number = number << 4 | (u8)(digit - 1);
	*value = number;
	return at;
}

bool kallsyms_take_line(char **text, struct kallsyms_line *line)
{
	char *start = *text, *end = strchrnul(start, '\n'), *at = take_hex(start, &line->address);

	*text = *end ? end + 1 : end;
	if (at == start || end - at < 4 || at[0] != ' ' || at[2] != ' ')
		return false;
	while (end > at + 3 && (end[-1] == '\r' || end[-1] == ' '))
		end--;

	char *bracket = end[-1] == ']' ? memrchr(at + 3, '[', (size_t)(end - at - 3)) : NULL;

	line->type = at[1];
	line->name = at + 3;
	line->module = bracket ? bracket + 1 : NULL;
	if (bracket) {
		end[-1] = '\0';
		end = at + 3 + strcspn(line->name, " \t");
	}
	*end = '\0';
	return true;
}

static struct symtab *module_functions(struct kallsyms *kallsyms, const char *name)
{
	u32 id = intern(&kallsyms->module_names, name, strlen(name));

	if (id == kallsyms->modules.count)
		vec_push(&kallsyms->modules, {.name = name});
	return &kallsyms->modules.at[id].functions;
}

static void add_line(struct kallsyms *kallsyms, const struct kallsyms_line *line)
{
	const char *name = line->name;
	bool local = line->type == 't', weak = line->type == 'w' || line->type == 'W';
	u64 room = LARGEST_FUNCTION;

	if (name[0] == '_' && name[1] != '_' && !line->module) {
		if (string_equal(name, "_text"))
			kallsyms->text_start = line->address;
		else if (string_equal(name, "_stext"))
			kallsyms->stext_start = line->address;
		else if (string_equal(name, "_etext") || string_equal(name, "_einittext"))
			room = 0;
	}
	if ((local || weak || line->type == 'T') && name[0] != '$' && name[0] != '.')
		symtab_add(line->module ? module_functions(kallsyms, line->module) : &kallsyms->functions, name,
			   line->address, room, true,
			   local ? BINDING_LOCAL :
			   weak	 ? BINDING_WEAK :
				   BINDING_GLOBAL);
}

static void finish(struct symtab *functions)
{
	symtab_finish(functions);
	if (!functions->entries.count)
		return;

	struct symtab_entry *last = vec_last(&functions->entries);

	last->size = (u32)MIN(last->size, 2 * SMALLEST_PAGE - last->start % SMALLEST_PAGE);
}

struct kallsyms *kallsyms_open(const char *path)
{
	/* Of the kernel's own files only this one will do, wherever a link in a cache may lead. */
	AUTO_FREE char *real = realpath(path, NULL);
	AUTO_CLOSE int fd = real && ends_with(real, PROC_KALLSYMS) ? open_regular(path) : open_stored(path);
	AUTO_BUFFER text = {0};

	return buffer_add_rest(&text, fd) ? NULL : kallsyms_from_text(&text);
}

struct kallsyms *kallsyms_from_text(struct buffer *text)
{
	struct kallsyms *kallsyms = NEW(struct kallsyms);
	struct kallsyms_line line;

	buffer_string(text);
	kallsyms->text = *text;
	*text = (struct buffer){0};
	kallsyms->hidden = true;
	vec_reserve(&kallsyms->functions.entries, kallsyms->text.size / 32);
	for (char *at = kallsyms->text.at + bom_length(kallsyms->text.at); *at;) {
		if (!kallsyms_take_line(&at, &line))
			continue;
		kallsyms->hidden &= !line.address;
		add_line(kallsyms, &line);
	}
	finish(&kallsyms->functions);
	vec_each (module, &kallsyms->modules)
		finish(&module->functions);
	return kallsyms;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	vec_each (module, &kallsyms->modules)
		symtab_release(&module->functions);
	vec_release(&kallsyms->modules);
	interner_release(&kallsyms->module_names);
	symtab_release(&kallsyms->functions);
	buffer_release(&kallsyms->text);
	free(kallsyms);
}

u64 kallsyms_reference(const struct kallsyms *kallsyms, const char *name)
{
	return string_equal(name, "_text")  ? kallsyms->text_start :
	       string_equal(name, "_stext") ? kallsyms->stext_start :
					      0;
}

const struct symtab *kallsyms_module(const struct kallsyms *kallsyms, const char *name)
{
	vec_each (module, &kallsyms->modules)
		if (string_equal(module->name, name))
			return &module->functions;
	return NULL;
}

void kallsyms_add_lines(struct buffer *text, const struct symtab *functions, u64 slide, u64 limit)
{
	vec_each (entry, &functions->entries) {
		if (entry->start + slide >= limit)
			continue;
		buffer_add_hex(text, entry->start + slide, 16, '0');
		buffer_add_string(text, entry->binding == BINDING_LOCAL ? " t " : " T ");
		buffer_add_string(text, entry->name);
		buffer_add_char(text, '\n');
	}
}
