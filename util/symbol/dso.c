#include "symbol/dso.h"

#include "base/text.h"
#include "symbol/dsos.h"
#include "symbol/elf-symbols.h"
#include "symbol/frame-ranges.h"
#include "symbol/kallsyms.h"
#include "symbol/kernel-symbols.h"
#include "symbol/locate.h"
#include "symbol/plt.h"

void dso_free(struct dso *dso)
{
	elf_file_free(dso->image);
	elf_file_free(dso->debug);
	elf_file_free(dso->minidebug);
	kallsyms_free(dso->own_kallsyms);
	symtab_release(&dso->own_functions);
	symtab_release(&dso->stubs);
	symtab_release(&dso->ranges);
	symtab_release(&dso->variables);
	table_release(&dso->symbols);
	arena_release(&dso->arena);
	free(dso);
}

void dso_set_problem(struct dso *dso, const char *format, ...)
{
	AUTO_BUFFER text = {0};
	va_list arguments;

	if (dso->problem)
		return;
	va_start(arguments, format);
	buffer_add_vformat(&text, format, arguments);
	va_end(arguments);
	dso->problem = arena_printable(&dso->arena, arena_copy(&dso->arena, text.at, text.size));
}

struct build_id dso_build_id(struct dso *dso)
{
	const struct identity *identity = &dso->identity;

	if (identity->build_id.size || identity->hash.size || identity->escaped)
		return identity->build_id;
	if (!dso->looked_in_list) {
		dso->listed_build_id = dsos_listed_build_id(dso->dsos, dso);
		dso->looked_in_list = true;
	}
	return dso->listed_build_id;
}

/* True the first time. */
static bool needs_loading(struct dso *dso, unsigned part)
{
	bool needed = !(dso->loaded & part);

	dso->loaded |= part;
	return needed;
}

static bool is_elf(const struct dso *dso)
{
	return dso->kind == DSO_FILE || dso->kind == DSO_VDSO;
}

struct elf_file *dso_image(struct dso *dso)
{
	if (needs_loading(dso, DSO_LOADED_FILES) && is_elf(dso))
		dso->image = locate_image(dso);
	return dso->image;
}

struct elf_file *dso_debug_file(struct dso *dso)
{
	if (needs_loading(dso, DSO_LOADED_DEBUG_FILE) && dso_image(dso))
		dso->debug = locate_debug_file(dso);
	return dso->debug;
}

bool dso_is_generated(struct dso *dso)
{
	/* Some runtimes map a memory file twice, to write code through one view and run it through the other. */
	return dso->kind == DSO_ANONYMOUS || (starts_with(dso->path, "/memfd:") && !dso_image(dso));
}

static void add_elf_symbols(struct dso *dso, enum symbol_class class, struct symtab *symtab)
{
	if (!dso_image(dso) || elf_symbols_add(dso->image, SHT_SYMTAB, class, symtab))
		return;
	if (dso_debug_file(dso) && elf_symbols_add(dso->debug, SHT_SYMTAB, class, symtab))
		return;
	elf_symbols_add(dso->image, SHT_DYNSYM, class, symtab);
	if (!dso->minidebug)
		dso->minidebug = elf_minidebug_open(dso->image);
	if (dso->minidebug)
		elf_symbols_add(dso->minidebug, SHT_SYMTAB, class, symtab);
}

void dso_load_functions(struct dso *dso)
{
	if (!needs_loading(dso, DSO_LOADED_FUNCTIONS))
		return;
	dso->functions = &dso->own_functions;
	if (dso->kind == DSO_KERNEL || dso->kind == DSO_MODULE) {
		kernel_symbols_load(dso);
		return;
	}
	if (dso->kind == DSO_KERNEL_SYMBOL)
		symtab_add(&dso->own_functions, dso->path, 0, dso->size, false, BINDING_GLOBAL);
	add_elf_symbols(dso, SYMBOLS_OF_CODE, &dso->own_functions);
	/* vdso(7) gives "__vdso_time" as the name; its weak alias would look like the C library's function. */
	if (dso->kind == DSO_VDSO)
		vec_each (entry, &dso->own_functions.entries)
			entry->binding = entry->binding == BINDING_GLOBAL ? BINDING_PREFERRED : entry->binding;
	symtab_finish(&dso->own_functions);
}

bool dso_address(struct dso *dso, u64 offset, u64 *address)
{
	if (is_elf(dso))
		return dso_image(dso) && elf_file_address_of(dso->image, offset, address);
	dso_load_functions(dso);
	*address = offset - dso->slide;
	return true;
}

static struct symbol *symbol_for(struct dso *dso, const struct symtab_entry *entry, bool is_variable)
{
	struct symbol **symbol = &table_get(&dso->symbols, {entry->start, is_variable})->symbol;

	if (!*symbol) {
		*symbol = ARENA_NEW(&dso->arena, struct symbol);
		**symbol = (struct symbol){dso, entry->start, entry->size, entry->name, NULL, !*entry->name};
	}
	return *symbol;
}

static const struct symtab_entry *frame_range_at(struct dso *dso, u64 address)
{
	if (needs_loading(dso, DSO_LOADED_RANGES)) {
		frame_ranges_add(dso->image, &dso->ranges);
		symtab_finish(&dso->ranges);
	}
	return symtab_find(&dso->ranges, address);
}

static const struct symtab_entry *stub_at(struct dso *dso, u64 address)
{
	if (!plt_contains(dso->image, address))
		return NULL;
	if (needs_loading(dso, DSO_LOADED_STUBS)) {
		plt_symbols_add(dso->image, dso->functions, &dso->arena, &dso->stubs);
		symtab_finish(&dso->stubs);
	}
	return symtab_find(&dso->stubs, address);
}

/* For code that no symbol with a size covers. `sizeless` is the label before it, if there is one. */
static struct symbol *function_without_size(struct dso *dso, u64 address, const struct symtab_entry *sizeless)
{
	const struct symtab_entry *entry = stub_at(dso, address);

	if (!entry) {
		entry = frame_range_at(dso, address);
		/* A label does not run on into another function, which call-frame data shows even when stripped. */
		if (sizeless && (!entry || entry->start <= sizeless->start))
			entry = sizeless;
	}
	return symbol_for(dso, entry ? entry : &(struct symtab_entry){.start = address, .name = "", .size = 1}, false);
}

struct symbol *dso_function_at(struct dso *dso, u64 address)
{
	dso_load_functions(dso);

	const struct symtab_entry *entry = symtab_find(dso->functions, address);

	if (dso->image && is_elf(dso) && (!entry || entry->sizeless))
		return function_without_size(dso, address, entry);
	return entry ? symbol_for(dso, entry, false) : NULL;
}

struct symbol *dso_caller_of(struct dso *dso, u64 address)
{
	struct symbol *symbol = dso_function_at(dso, address - 1);

	/* A signal handler "returns" to the first byte of the trampoline, whose call-frame range starts one early. */
	if (symbol && symbol->unnamed && symbol->start == address - 1 && symbol->size > 1)
		return dso_function_at(dso, address);
	return symbol;
}

struct symbol *dso_variable_at(struct dso *dso, u64 address)
{
	if (needs_loading(dso, DSO_LOADED_VARIABLES)) {
		add_elf_symbols(dso, SYMBOLS_OF_DATA, &dso->variables);
		symtab_finish(&dso->variables);
	}

	const struct symtab_entry *entry = symtab_find(&dso->variables, address);

	return entry ? symbol_for(dso, entry, true) : NULL;
}

static void name_symbol(struct symbol *symbol, enum name_form form)
{
	struct dso *dso = symbol->dso;
	AUTO_BUFFER name = {0};

	if (symbol->unnamed)
		buffer_add_format(&name, "%s+0x%" PRIx64, dso->short_name, symbol->start);
	else
		demangle(&name, symbol->linkage_name, dso->dsos->options.mangled ? NAME_MANGLED : form);
	symbol->name = arena_printable(&dso->arena, arena_copy(&dso->arena, name.at, name.size));
}

const char *symbol_name(struct symbol *symbol)
{
	if (!symbol->name)
		name_symbol(symbol, NAME_SHORT);
	return symbol->name;
}

void symbol_spell_out(struct symbol *symbol)
{
	name_symbol(symbol, NAME_FULL);
}
