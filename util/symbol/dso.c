#include "symbol/dso.h"

#include "base/text.h"
#include "symbol/debug-image.h"
#include "symbol/details.h"
#include "symbol/dsos.h"
#include "symbol/elf-symbols.h"
#include "symbol/embedded.h"
#include "symbol/frame-ranges.h"
#include "symbol/kallsyms.h"
#include "symbol/kernel-files.h"
#include "symbol/kernel-symbols.h"
#include "symbol/lines.h"
#include "symbol/locate.h"
#include "symbol/plt.h"

enum {
	DSO_LOADED_FILES = 1,
	DSO_LOADED_FUNCTIONS = 2,
	DSO_LOADED_STUBS = 4,
	DSO_LOADED_RANGES = 8,
	DSO_LOADED_VARIABLES = 16,
	DSO_LOADED_DEBUG_FILE = 32,
	DSO_LOADED_DOWNLOAD = 64,
	DSO_LOADED_FILE_FUNCTIONS = 128,
	DSO_LOADED_SECOND_OPINION = 256,
};

void dso_free(struct dso *dso)
{
	lines_free(dso->lines);
	jit_code_free(dso->jit);
	interner_release(&dso->inlined_names);
	vec_release(&dso->inlined_symbols);
	vec_release(&dso->sections);
	symtab_release(&dso->file_functions);
	elf_file_free(dso->image);
	elf_file_free(dso->debug);
	elf_file_free(dso->minidebug);
	kallsyms_free(dso->own_kallsyms);
	kallsyms_free(dso->fresh_kallsyms);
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
	if (dso->problem)
		return;

	AUTO_FREE char *text = FORMATTED(format);

	dso->problem = arena_printable(&dso->arena, arena_strdup(&dso->arena, text));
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

struct recorded_build_id dso_build_id_entry(const struct dso *dso, struct build_id id)
{
	return (struct recorded_build_id){dso->kind == DSO_VDSO && dso->size ? "[vdso32]" : dso->path, id,
					  dso->level == 'k' ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER};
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
	if (needs_loading(dso, DSO_LOADED_FILES))
		dso->image = is_elf(dso)		  ? locate_image(dso) :
			     dso_is_kernel_or_module(dso) ? kernel_file_find(dso, KERNEL_FILE_WITH_CODE) :
							    NULL;
	return dso->image;
}

struct elf_file *dso_debug_file(struct dso *dso, bool worth_downloading)
{
	if (needs_loading(dso, DSO_LOADED_DEBUG_FILE))
		dso->debug = dso_is_kernel_or_module(dso) ? kernel_file_find(dso, KERNEL_FILE_WITH_LINES) :
			     dso_image(dso)		  ? locate_debug_file(dso) :
							    NULL;
	if (!dso->debug && worth_downloading && is_elf(dso) && dso->image && !elf_has_debug_info(dso->image) &&
	    needs_loading(dso, DSO_LOADED_DOWNLOAD))
		dso->debug = download_debug_file(dso);
	return dso->debug;
}

bool dso_is_generated(struct dso *dso)
{
	/* Some runtimes map a memory file twice, to write code through one view and run it through the other. */
	return dso->kind == DSO_ANONYMOUS || (starts_with(dso->path, "/memfd:") && !dso_image(dso));
}

void dso_add_symbols(struct dso *dso, enum symbol_class class, struct symtab *symtab)
{
	if (dso_image(dso) && elf_symbols_add(dso->image, SHT_SYMTAB, class, symtab))
		return;
	if ((dso_debug_file(dso, true) && elf_symbols_add(dso->debug, SHT_SYMTAB, class, symtab)) || !dso->image)
		return;
	elf_symbols_add(dso->image, SHT_DYNSYM, class, symtab);
	if (!dso->minidebug)
		dso->minidebug = elf_minidebug_open(dso->image);
	if (dso->minidebug)
		elf_symbols_add(dso->minidebug, SHT_SYMTAB, class, symtab);
}

static const struct symtab *file_functions(struct dso *dso)
{
	if (needs_loading(dso, DSO_LOADED_FILE_FUNCTIONS)) {
		dso_add_symbols(dso, SYMBOLS_OF_CODE, &dso->file_functions);
		symtab_finish(&dso->file_functions);
	}
	return &dso->file_functions;
}

/* The kernel's list is quicker to read than a compressed module, so a file comes first only if the user gave it. */
static void load_kernel_functions(struct dso *dso)
{
	bool given = dso->kind == DSO_KERNEL && dso->dsos->options.vmlinux && !dso->dsos->options.kallsyms;
	const struct symtab *listed = given ? NULL : kernel_listed_functions(dso, &dso->list_slide);

	if (listed) {
		dso->functions = listed;
	} else if (file_functions(dso)->entries.count) {
		dso->functions = file_functions(dso);
		dso->list_slide = dso->file_slide;
	} else {
		kernel_explain_missing_names(dso);
	}
}

void dso_load_functions(struct dso *dso)
{
	if (!needs_loading(dso, DSO_LOADED_FUNCTIONS))
		return;
	dso->functions = &dso->own_functions;
	if (dso_is_kernel_or_module(dso)) {
		load_kernel_functions(dso);
		return;
	}
	if (dso->kind == DSO_KERNEL_SYMBOL)
		symtab_add(&dso->own_functions, dso->path, 0, dso->size, false, BINDING_GLOBAL);
	dso_add_symbols(dso, SYMBOLS_OF_CODE, &dso->own_functions);
	/* vdso(7) gives "__vdso_time" as the name; its weak alias would look like the C library's function. */
	if (dso->kind == DSO_VDSO)
		vec_each (entry, &dso->own_functions.entries)
			entry->binding = entry->binding == BINDING_GLOBAL ? BINDING_PREFERRED : entry->binding;
	symtab_finish(&dso->own_functions);
}

/* What the user gives for the kernel is what they want to see. */
static struct embedded *embedded_names(const struct dso *dso)
{
	const struct symbol_options *options = &dso->dsos->options;

	return (dso_is_kernel_or_module(dso) && options->kallsyms) || (dso->kind == DSO_KERNEL && options->vmlinux) ?
		       NULL :
		       dso->embedded;
}

bool dso_address(struct dso *dso, u64 offset, u64 *address)
{
	struct placement piece;

	*address = offset;
	if (dso->embedded && embedded_address(dso->embedded, offset, address))
		return true;
	if (dso->jit && jit_code_last_placement(dso, offset, &piece))
		*address = piece.address + (offset - piece.start);
	return !is_elf(dso) || (dso_image(dso) && elf_file_address_of(dso->image, offset, address));
}

u64 dso_link_address(const struct dso *dso, u64 address)
{
	return address - dso->file_slide;
}

u64 dso_run_time_address(const struct dso *dso, u64 address)
{
	return address + (dso->kind == DSO_MODULE ? dso->base : 0);
}

bool dso_holds_code(struct dso *dso, u64 address)
{
	if (!is_elf(dso) || !dso_image(dso))
		return true;
	vec_each (segment, &dso->image->segments)
		if (segment->executable && address - segment->address < segment->file_size)
			return true;
	return false;
}

u64 dso_function_size(const struct symbol *function)
{
	struct dso *dso = function->dso;
	const struct kept_row *kept = details_row_at(dso, function->start);

	if (kept)
		return kept->function->size;

	const struct symtab *in_file = dso_is_kernel_or_module(dso) && dso_image(dso) ? file_functions(dso) : NULL;
	const struct symtab_entry *entry =
		in_file ? symtab_find(in_file, dso_link_address(dso, function->start)) : NULL;

	return entry && entry->start == dso_link_address(dso, function->start) ? entry->size : function->size;
}

/* `slide` turns the entry's addresses into the dso's. */
static struct symbol *symbol_at(struct dso *dso, const struct symtab_entry *entry, u64 slide, bool is_variable)
{
	struct symbol **symbol = &table_get(&dso->symbols, {entry->start + slide, is_variable})->symbol;

	if (!*symbol) {
		*symbol = ARENA_NEW(&dso->arena, struct symbol);
		**symbol =
			(struct symbol){dso, entry->start + slide, entry->size, entry->name, .unnamed = !*entry->name};
	}
	return *symbol;
}

static struct symbol *symbol_for(struct dso *dso, const struct symtab_entry *entry)
{
	return symbol_at(dso, entry, dso->list_slide, false);
}

struct symbol *dso_inlined_symbol(struct dso *dso, const char *linkage_name)
{
	u32 id = intern(&dso->inlined_names, linkage_name, strlen(linkage_name));

	if (id == dso->inlined_symbols.count) {
		struct symbol *symbol = ARENA_NEW(&dso->arena, struct symbol);

		*symbol = (struct symbol){dso, .linkage_name = dso->inlined_names.items.at[id].bytes, .inlined = true};
		vec_push(&dso->inlined_symbols, symbol);
	}
	return dso->inlined_symbols.at[id];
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
	return symbol_for(dso, entry ? entry : &(struct symtab_entry){.start = address, .name = "", .size = 1});
}

/* A file that was stripped when it was recorded may have its symbols by now. */
static bool may_know_better(struct dso *dso)
{
	if (needs_loading(dso, DSO_LOADED_SECOND_OPINION))
		dso->knows_better =
			is_elf(dso) && dso_image(dso) && (elf_has_symtab(dso->image) || dso_debug_file(dso, true));
	return dso->knows_better;
}

static struct symbol *generated_function_at(struct dso *dso, u64 address)
{
	u64 start;
	const struct jit_function *function = jit_code_function_at(dso, address, &start);

	return function ? symbol_at(dso, &(struct symtab_entry){start, function->name, (u32)function->size}, 0, false) :
			  NULL;
}

struct symbol *dso_function_at(struct dso *dso, u64 address)
{
	const struct symtab_entry *entry = embedded_names(dso) ? embedded_function_at(dso->embedded, address) : NULL;

	if (entry && (*entry->name || !may_know_better(dso)))
		return symbol_at(dso, entry, 0, false);
	if (dso->jit)
		return generated_function_at(dso, address);
	dso_load_functions(dso);
	entry = symtab_find(dso->functions, address - dso->list_slide);
	if (dso->image && is_elf(dso) && (!entry || entry->sizeless))
		return function_without_size(dso, address, entry);
	return entry ? symbol_for(dso, entry) : NULL;
}

struct symbol *dso_function_named(struct dso *dso, const char *name)
{
	size_t end = strcspn(name, "(<"), start = end;

	/* Its last identifier is in its mangled name too, which spares demangling the rest. */
	while (start && name[start - 1] != ':' && name[start - 1] != '~')
		start--;
	dso_load_functions(dso);
	vec_each (entry, &dso->functions->entries)
		if (memmem(entry->name, strlen(entry->name), name + start, end - start) &&
		    symbol_is_called(symbol_for(dso, entry), name))
			return symbol_for(dso, entry);
	return NULL;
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
		dso_add_symbols(dso, SYMBOLS_OF_DATA, &dso->variables);
		symtab_finish(&dso->variables);
	}

	const struct symtab_entry *entry = symtab_find(&dso->variables, address);

	return entry ? symbol_at(dso, entry, 0, true) : NULL;
}

static void name_symbol(struct symbol *symbol, enum name_form form)
{
	struct dso *dso = symbol->dso;
	AUTO_BUFFER name = {0};

	if (symbol->unnamed)
		buffer_add_format(&name, "%s+0x%" PRIx64, dso->short_name, symbol->start);
	else
		demangle(&name, symbol->linkage_name, dso->dsos->options.mangled ? NAME_MANGLED : form);
	if (symbol->inlined)
		buffer_add_string(&name, INLINED_SUFFIX);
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

bool symbol_is_called(struct symbol *symbol, const char *name)
{
	enum name_form fullest = symbol->linkage_name[0] == '_' ? NAME_FULL : NAME_MANGLED;
	AUTO_BUFFER spelling = {0};

	for (enum name_form form = NAME_MANGLED; !symbol->unnamed && form <= fullest; form++, spelling.size = 0) {
		demangle(&spelling, symbol->linkage_name, form);
		if (string_equal(buffer_string(&spelling), name))
			return true;
	}
	return string_equal(symbol_name(symbol), name);
}
