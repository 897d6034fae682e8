#include "probe/machine-code.h"

#include "base/error.h"
#include "base/text.h"
#include "symbol/disassembler.h"

#include <dlfcn.h>
#include <link.h>

struct listing {
	instruction_vec instructions;
	u64 slide; /* the subject's addresses minus the shown ones */
};

static bool list_function_at(struct subject *subject, u64 address, struct listing *listing)
{
	struct dso *dso = subject->dso;
	struct symbol *function = dso_image(dso) ? dso_function_at(dso, address + dso->file_slide) : NULL;
	AUTO(code_release) struct code code = {0};

	if (!function || (function->unnamed && function->size == 1) || code_read(&code, function))
		return false;
	listing->slide = dso_link_address(dso, function->start) - code.shown_start;
	return !disassemble(&code, &(struct disassembler_options){0}, &subject->arena, &listing->instructions);
}

const char *code_check_boundary(struct subject *subject, u64 address)
{
	AUTO_VEC struct listing listing = {0};

	/* The kernel checks its own code. */
	if (subject->dso->kind != DSO_FILE)
		return NULL;
	if (!dso_holds_code(subject->dso, address))
		return "no function is known to be there";
	if (subject->file->header.e_machine == EM_AARCH64)
		return address % sizeof(u32) ? "it is inside an instruction; they start at every fourth byte" : NULL;
	if (!list_function_at(subject, address, &listing))
		return "no function is known to be there";
	vec_each (instruction, &listing.instructions) {
		u64 start = instruction->shown_address + listing.slide;

		if (address > start && address - start < instruction->size)
			return arena_format(
				&subject->arena, "it is inside an instruction; the nearest start at %s and %s",
				subject_describe(subject, start), subject_describe(subject, start + instruction->size));
	}
	return NULL;
}

bool code_is_jump_target(struct subject *subject, u64 address)
{
	AUTO_VEC struct listing listing = {0};

	list_function_at(subject, address, &listing);
	vec_each (instruction, &listing.instructions)
		if (instruction->refers && instruction->target.shown_address + listing.slide == address &&
		    instruction->shown_address + listing.slide >= address &&
		    (instruction->text[0] == 'j' ||
		     (subject->file->header.e_machine == EM_AARCH64 && !starts_with(instruction->text, "bl "))))
			return true;
	return false;
}

static bool has_ifunc(const struct elf_file *file, u32 table_type, const struct symtab_entry *wanted)
{
	struct elf_symbols symbols;
	GElf_Sym symbol;

	if (!file || !elf_symbols_open_table(file, table_type, &symbols))
		return false;
	for (int i = 1; i < symbols.count; i++) {
		const char *name = elf_symbols_get(&symbols, i, &symbol, NULL);

		if (name && GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC && symbol.st_value == wanted->start &&
		    string_equal(name, wanted->name))
			return true;
	}
	return false;
}

/* If perf has that library loaded too, the loader has made its choice for this machine already. 0 otherwise. */
static u64 chosen_implementation(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *map = NULL;

	if (!library)
		return 0;

	uintptr_t chosen = (uintptr_t)dlsym(library, name);

	chosen = chosen && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? chosen - map->l_addr : 0;
	dlclose(library);
	return chosen;
}

int code_refuse_ifunc(struct subject *subject, const struct symtab_entry *symbol)
{
	struct dso *dso = subject->dso;
	AUTO_VEC struct listing listing = {0};
	AUTO_TABLE TABLE(struct { struct symbol *key; }) candidates = {0};
	AUTO_BUFFER list = {0};

	if (dso->kind != DSO_FILE ||
	    !(has_ifunc(dso->image, SHT_SYMTAB, symbol) || has_ifunc(dso->image, SHT_DYNSYM, symbol) ||
	      has_ifunc(dso->debug, SHT_SYMTAB, symbol)))
		return 0;

	const char *name = arena_copy(&subject->arena, symbol->name, strcspn(symbol->name, "@"));
	u64 chosen = chosen_implementation(subject->name, name);

	if (chosen && dso_holds_code(dso, chosen))
		table_get(&candidates, dso_function_at(dso, chosen));
	list_function_at(subject, symbol->start, &listing);
	vec_each (instruction, &listing.instructions) {
		struct symbol *target = instruction->target.function;

		if (target && target->start != symbol->start && !instruction->target.offset &&
		    !starts_with(instruction->text, "call"))
			table_get(&candidates, target);
	}
	vec_each (candidate, &candidates)
		buffer_add_format(&list, "\n  %s%s", symbol_name(candidate->key),
				  candidate->key->start == chosen ? "   (the one for this machine)" : "");
	return error("%s is an ifunc: its code runs once, to choose an implementation, so a probe there would miss the "
		     "calls. Probe an implementation%s%s",
		     name, list.size ? ":" : "; -F lists the functions", buffer_string(&list));
}
