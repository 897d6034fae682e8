#include "symbol/running-kernel.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/sort.h"
#include "base/text.h"
#include "symbol/kallsyms.h"

#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

static struct build_id build_id_in_notes(const char *path)
{
	AUTO_BUFFER notes = {0};

	buffer_add_file(&notes, path);
	for (struct cursor cursor = cursor_over(notes.at, notes.size); cursor.left;) {
		u64 name_size = cursor_u32(&cursor), size = cursor_u32(&cursor), type = cursor_u32(&cursor);
		const char *name = cursor_take(&cursor, ALIGN_UP(name_size, 4));
		const void *id = cursor_take(&cursor, ALIGN_UP(size, 4));

		if (id && name && type == NT_GNU_BUILD_ID && name_size == sizeof("GNU") &&
		    memcmp(name, "GNU", name_size) == 0)
			return build_id_from(id, size);
	}
	return (struct build_id){0};
}

struct build_id running_kernel_build_id(void)
{
	return build_id_in_notes("/sys/kernel/notes");
}

struct build_id running_module_build_id(const char *name)
{
	AUTO_FREE char *path = string_format("/sys/module/%s/notes/.note.gnu.build-id", name);

	return strchr(name, '/') ? (struct build_id){0} : build_id_in_notes(path);
}

struct kernel_reference kernel_reference_in(const char *kallsyms_path)
{
	struct kernel_reference reference = {"_text", 0};
	int fd = open_regular(kallsyms_path);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	struct kallsyms_line line;
	char text[1024];

	/* Both come before the first function, or share its address. */
	for (int functions = 0; file && functions < 64 && fgets(text, sizeof(text), file);) {
		if (!kallsyms_take_line(&(char *){text}, &line))
			continue;
		functions += line.type == 't' || line.type == 'T';
		if (string_equal(line.name, "_stext"))
			reference = (struct kernel_reference){"_stext", line.address};
		if (string_equal(line.name, "_text")) {
			reference = (struct kernel_reference){"_text", line.address};
			break;
		}
	}
	if (file)
		fclose(file);
	return reference;
}

void running_modules(loaded_module_vec *modules)
{
	AUTO_BUFFER text = {0};

	if (buffer_add_file(&text, "/proc/modules"))
		return;
	for (char *rest = text.at, *line; (line = strsep(&rest, "\n"));) {
		struct loaded_module module = {0};
		const char *address = strstr(line, " 0x"), *size = strchr(line, ' ');

		if (!address || !size)
			continue;
		snprintf(module.name, sizeof(module.name), "%.*s", (int)(size - line), line);
		module.start = strtoull(address, NULL, 16);
		module.size = strtoull(size, NULL, 10);
		if (module.start)
			vec_push(modules, module);
	}
	vec_sort_by_key(modules);
	/* From Linux 6.4 the size also counts data that lies elsewhere. */
	for (size_t i = 1; i < modules->count; i++)
		modules->at[i - 1].size = MIN(modules->at[i - 1].size, modules->at[i].start - modules->at[i - 1].start);
}

s64 kernel_paranoia(void)
{
	return read_number("/proc/sys/kernel/perf_event_paranoid", 2);
}

char *kernel_addresses_cure(void)
{
	bool too_paranoid = geteuid() && kernel_paranoia() > 1;

	return string_format("'sudo sysctl kernel.kptr_restrict=%d%s'", geteuid() == 0,
			     too_paranoid ? " kernel.perf_event_paranoid=1" : "");
}

struct elf_file *running_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;

	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;

	return elf_file_from_memory(memory_copy(header, size), size, "[vdso]");
}

char *module_name_from_path(const char *path)
{
	char *name = string_copy(path[0] == '[' ? path + 1 : path_basename(path));
	char *end = strstr(name, ".ko");

	*(end ? end : strchrnul(name, ']')) = '\0';
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}
