#include "probe/subject.h"

#include "base/file.h"
#include "base/text.h"
#include "symbol/kallsyms.h"
#include "symbol/running-kernel.h"

#include <sys/utsname.h>

#define LARGEST_FUNCTION MIB

static char *find_program(const char *name)
{
	AUTO_FREE char *folders = string_copy(getenv("PATH") ?: "");
	char *found = realpath(name, NULL);

	for (char *rest = folders, *folder; !found && !strchr(name, '/') && (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = string_format("%s/%s", folder, name);

		found = realpath(path, NULL);
	}
	return found;
}

static const char *identify_program(struct subject *subject, const char *program, struct dso_key *key)
{
	AUTO_FREE char *path = find_program(program);

	subject->given = path ? elf_file_open(path) : NULL;
	if (!subject->given)
		return arena_format(&subject->arena, "cannot read %s: %s; -x takes an ELF program or library", program,
				    strerror(errno));
	if (subject->given->header.e_type == ET_REL || !elf_file_has_code(subject->given))
		return arena_format(&subject->arena, "%s is no program or library; a kernel module goes with -m",
				    program);
	subject->name = subject->given->path;
	*key = (struct dso_key){DSO_FILE, '.', subject->name, {.build_id = subject->given->build_id}};
	if (!key->identity.build_id.size)
		key->identity.hash = elf_file_hash(subject->given);
	return NULL;
}

static const char *identify_module(struct subject *subject, const struct subject_options *options, struct dso_key *key)
{
	struct arena *arena = &subject->arena;
	AUTO_FREE char *name = module_name_from_path(options->module);
	struct build_id running = running_module_build_id(name);

	subject->name = arena_strdup(arena, name);
	subject->loaded = access(arena_format(arena, "/sys/module/%s/initstate", name), F_OK) == 0;
	*key = (struct dso_key){DSO_MODULE, 'k', arena_format(arena, "[%s]", name), {.build_id = running}};
	if (!strchr(options->module, '/') && !strstr(options->module, ".ko"))
		return subject->loaded ?
			       NULL :
			       arena_format(arena, "no module %s is loaded; load it, or give -m the path of its .ko",
					    name);

	AUTO_FREE char *path = realpath(options->module, NULL);

	subject->given = path ? elf_file_open(path) : NULL;
	if (!subject->given || subject->given->header.e_type != ET_REL)
		return arena_format(arena, "cannot read the module %s: %s", options->module,
				    subject->given ? "it is none; a program goes with -x" : strerror(errno));
	key->path = subject->given->path;
	key->identity.build_id = subject->given->build_id;
	if (!options->offline && running.size && !build_id_matches(&running, &key->identity.build_id))
		return arena_format(arena,
				    "%s is not the build of %s that is loaded; reload it, or give the file that was",
				    options->module, name);
	return NULL;
}

static const char *identify_kernel(struct subject *subject, const struct subject_options *options, struct dso_key *key)
{
	struct build_id running = running_kernel_build_id();

	subject->name = "the kernel";
	*key = (struct dso_key){DSO_KERNEL, 'k', "[kernel.kallsyms]", {.build_id = running}};
	if (!options->vmlinux)
		return NULL;
	subject->given = elf_file_open(options->vmlinux);
	if (!subject->given)
		return explain_unusable_vmlinux(&subject->arena, options->vmlinux);
	key->identity.build_id = subject->given->build_id;
	if (!options->offline && running.size && !build_id_matches(&running, &key->identity.build_id))
		return arena_format(&subject->arena,
				    "%s is not the kernel that is running, whose build-id is %s; give -k that kernel's "
				    "vmlinux, or use -D to see the definition only",
				    options->vmlinux, build_id_text(&running).hex);
	return NULL;
}

static void read_kallsyms(struct subject *subject)
{
	const char *module = subject->dso->kind == DSO_MODULE ? subject->name : "";
	struct kallsyms_line line;

	buffer_add_file(&subject->kallsyms, PROC_KALLSYMS);
	for (char *at = buffer_string(&subject->kallsyms); *at;) {
		if (!kallsyms_take_line(&at, &line) || !strchr("tTwW", line.type) ||
		    !string_equal(line.module ?: "", module))
			continue;
		subject->hidden |= !line.address;
		symtab_add(&subject->names, line.name,
			   line.address ?: (subject->names.entries.count + 1) * LARGEST_FUNCTION, LARGEST_FUNCTION,
			   true, line.type == 't' ? BINDING_LOCAL : BINDING_GLOBAL);
	}
}

const char *subject_open(struct subject *subject, const struct subject_options *options)
{
	struct utsname here;
	struct dso_key key;

	*subject = (struct subject){0};
	dsos_init(&subject->dsos, &subject->no_recording,
		  &(struct symbol_options){.vmlinux = options->vmlinux, .may_download = true, .with_variables = true});
	if (uname(&here) == 0)
		subject->dsos.release = arena_strdup(&subject->arena, here.release);

	const char *problem = options->program ? identify_program(subject, options->program, &key) :
			      options->module  ? identify_module(subject, options, &key) :
						 identify_kernel(subject, options, &key);

	if (problem)
		return problem;
	subject->rules.dso = subject->dso = dsos_get(&subject->dsos, &key);
	subject->file = dso_image(subject->dso) ?: dso_debug_file(subject->dso, true);
	if (subject->given && !subject->file)
		return arena_format(&subject->arena, "cannot use %s: %s", subject->given->path,
				    subject->dso->problem ?: "it has no code or no build-id");
	if (subject->file) {
		subject->registers = register_set_for(subject->file->header.e_machine);
		dso_add_symbols(subject->dso, SYMBOLS_OF_CODE, &subject->names);
	} else {
		read_kallsyms(subject);
	}
	vec_append(&subject->functions.entries, subject->names.entries.at, subject->names.entries.count);
	symtab_finish(&subject->functions);
	return NULL;
}

void subject_release(struct subject *subject)
{
	rules_release(&subject->rules);
	dsos_release(&subject->dsos);
	elf_file_free(subject->given);
	symtab_release(&subject->names);
	symtab_release(&subject->functions);
	symtab_release(&subject->variables);
	buffer_release(&subject->kallsyms);
	arena_release(&subject->arena);
	*subject = (struct subject){0};
}

bool subject_options_take_path(struct subject_options *options, const char *word)
{
	AUTO_ELF_FILE *file = strchr(word, '/') && !options->program && !options->module ? elf_file_open(word) : NULL;

	if (file)
		*(file->header.e_type == ET_REL ? &options->module : &options->program) = word;
	return file;
}

struct lines *subject_lines(struct subject *subject)
{
	struct lines *lines = subject->file ? lines_of(subject->dso, &(u64){0}) : NULL;

	if (lines)
		lines_list_units(lines);
	return lines;
}

const char *subject_lacks_lines(struct subject *subject)
{
	enum dso_kind kind = subject->dso->kind;

	return arena_format(
		&subject->arena, "no debug information was found for %s; %s", subject->name,
		subject->dso->problem ? subject->dso->problem :
		kind == DSO_KERNEL    ? "install its debug package, or give its vmlinux with -k" :
		kind == DSO_MODULE    ? "install its debug package, or give -m the path of a .ko built with -g" :
					"build it with -g, or install its debug symbols");
}

const struct symtab *subject_variables(struct subject *subject)
{
	if (!subject->variables.entries.at)
		dso_add_symbols(subject->dso, SYMBOLS_OF_DATA, &subject->variables);
	return &subject->variables;
}

const struct symtab_entry *symtab_only(const struct symtab *symtab, const char *name)
{
	const struct symtab_entry *found = NULL;

	vec_each (entry, &symtab->entries) {
		if (!string_equal(entry->name, name))
			continue;
		if (found)
			return NULL;
		found = entry;
	}
	return found;
}

struct section subject_section_at(const struct subject *subject, u64 address)
{
	if (subject->file)
		elf_file_each_section (section, subject->file)
			if (section.header.sh_flags & SHF_ALLOC &&
			    address - section.header.sh_addr < section.header.sh_size)
				return section;
	return (struct section){.name = ""};
}

bool subject_keeps_code(const struct subject *subject, u64 address)
{
	const char *section = subject_section_at(subject, address).name;

	if (subject->dso->kind == DSO_KERNEL)
		return !subject->file || (*section && !starts_with(section, ".init") && !starts_with(section, ".exit"));
	return !subject->loaded || !starts_with(section, ".init");
}

bool subject_file_offset(const struct subject *subject, u64 address, u64 *offset)
{
	const u8 *byte = elf_file_bytes_at(subject->given, address, 1);

	*offset = byte ? (u64)(byte - subject->given->bytes) : 0;
	return byte;
}

const char *subject_describe(struct subject *subject, u64 address)
{
	const struct symtab_entry *function = symtab_find(&subject->functions, address);
	AUTO_BUFFER name = {0};

	if (!function)
		return arena_format(&subject->arena, "0x%" PRIx64, address);
	demangle(&name, function->name, NAME_SHORT);
	return arena_format(&subject->arena, "%s+%" PRIu64, buffer_string(&name), address - function->start);
}

const char *kernel_symbol_owner(struct arena *arena, const char *name, const char *except)
{
	AUTO_BUFFER text = {0};
	struct kallsyms_line line;

	buffer_add_file(&text, PROC_KALLSYMS);
	for (char *at = buffer_string(&text); *at;)
		if (kallsyms_take_line(&at, &line) && string_equal(line.name, name) &&
		    !string_equal(line.module ?: "", except))
			return arena_strdup(arena, line.module ?: "");
	return NULL;
}
