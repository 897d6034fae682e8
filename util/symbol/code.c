#include "symbol/code.h"

#include "base/file.h"
#include "base/sort.h"
#include "base/text.h"
#include "symbol/details.h"
#include "symbol/dsos.h"
#include "symbol/jit-code.h"
#include "symbol/kernel-symbols.h"

#define MAX_FUNCTION_SIZE (64 * MIB)

static bool read_from_file(struct code *code, struct elf_file *file, u64 start, u64 size)
{
	elf_file_each_section (section, file) {
		u64 within = start - section.header.sh_addr;
		Elf_Data *data = section.header.sh_flags & SHF_EXECINSTR && within < section.header.sh_size ?
					 elf_rawdata(section.scn, NULL) :
					 NULL;

		if (!data || !data->d_buf || within >= data->d_size)
			continue;
		buffer_add(&code->bytes, (const u8 *)data->d_buf + within, MIN(size, data->d_size - within));
		code->section = section.name;
		code->shown_start = file->header.e_type == ET_REL ? within : start;
		relocations_of(file, &section, &code->relocations);
		return true;
	}

	/* A file needs no section headers to run. */
	const u8 *bytes = elf_file_bytes_at(file, start, size);

	buffer_add(&code->bytes, bytes, bytes ? size : 0);
	code->shown_start = start;
	return bytes;
}

static bool read_from_running_kernel(struct code *code, u64 start, u64 size)
{
	AUTO_CLOSE int fd = open_regular("/proc/kcore");
	Elf *core = fd >= 0 && elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	GElf_Ehdr header;
	GElf_Phdr segment;

	code->machine = gelf_getehdr(core, &header) ? header.e_machine : EM_NONE;
	code->shown_start = start;
	code->from_running_kernel = true;
	for (int i = 0; !code->bytes.size && gelf_getphdr(core, i, &segment); i++)
		if (segment.p_type == PT_LOAD && start - segment.p_vaddr < segment.p_memsz &&
		    read_exactly(fd, buffer_room(&code->bytes, size), size, segment.p_offset + start - segment.p_vaddr))
			code->bytes.size = size;
	elf_end(core);
	return code->bytes.size;
}

static bool read_from_export(struct code *code)
{
	const struct kept_row *row = details_row_at(code->symbol->dso, code->symbol->start);
	const struct kept_function *kept = row ? row->function : NULL;

	if (!kept || !kept->byte_count || kept->start != code->symbol->start)
		return false;
	buffer_add(&code->bytes, kept->bytes, kept->byte_count);
	*code = (struct code){code->symbol,
			      code->bytes,
			      kept->shown_start,
			      .kept = kept,
			      .section = kept->section,
			      .machine = kept->machine};
	return true;
}

static bool read_from_jitdump(struct code *code)
{
	struct dso *dso = code->symbol->dso;
	u64 start;
	const struct jit_function *function = jit_code_function_at(dso, code->symbol->start, &start);

	code->shown_start = function ? function->start : 0;
	code->machine = dso->jit->logs[JIT_DUMP].machine;
	return function && string_equal(function->name, code->symbol->linkage_name) &&
	       jit_code_read(dso, function, &code->bytes);
}

const char *code_read(struct code *code, struct symbol *symbol)
{
	struct dso *dso = symbol->dso;

	*code = (struct code){.symbol = symbol, .section = ".text"};
	if (read_from_export(code))
		return NULL;
	if (dso->jit)
		return read_from_jitdump(code) ? NULL :
						 "its code was made at run time, and only a jitdump file keeps that; "
						 "run the program with one (node: --perf-prof), and keep the file";

	struct elf_file *file = dso_image(dso);
	u64 size = MIN(dso_function_size(symbol), MAX_FUNCTION_SIZE);

	if (file && read_from_file(code, file, dso_link_address(dso, symbol->start), size)) {
		code->file = file;
		code->machine = file->header.e_machine;
		return NULL;
	}
	if (dso->kind == DSO_KERNEL_SYMBOL || dso->kind == DSO_ANONYMOUS)
		return "its code was made at run time, and is not in the recording";
	if (!dso_is_kernel_or_module(dso))
		return dso->problem ? dso->problem : "its file does not hold its code";
	if (!kernel_is_as_recorded(dso))
		return dso->kind == DSO_KERNEL ? "no vmlinux of this kernel was found, and it is not the one running; "
						 "install the kernel's debug package, or give -k" :
						 "no file of this build of the module was found, and it is no longer "
						 "loaded; run perf in the folder that has the .ko";
	if (read_from_running_kernel(code, dso_run_time_address(dso, symbol->start), size))
		return NULL;
	if (geteuid() == 0 || access("/proc/kcore", F_OK))
		return "no file of this build was found, and this kernel offers no /proc/kcore; install its debug "
		       "package";
	return "no file of this build was found, and /proc/kcore cannot be read; install the kernel's debug package, "
	       "or run perf as root";
}

void code_release(struct code *code)
{
	buffer_release(&code->bytes);
	vec_release(&code->relocations);
}

static struct code_target target_in(struct dso *dso, u64 address, u64 shown_address)
{
	struct symbol *function = dso_holds_code(dso, address) ? dso_function_at(dso, address) : NULL;
	u64 link_address = function ? 0 : dso_link_address(dso, address);
	struct symbol *variable = function ? NULL : dso_variable_at(dso, link_address);

	if (function)
		return (struct code_target){symbol_name(function), address - function->start, shown_address, function};
	return (struct code_target){variable ? symbol_name(variable) : NULL,
				    variable ? link_address - variable->start : 0, shown_address};
}

/* A module's file has zeros where the kernel would put an address. */
static struct code_target relocated_target(const struct code *code, const struct relocation *relocation, u64 end)
{
	struct dso *dso = code->symbol->dso;
	/* On x86 the processor counts from the end of the instruction, and the addend makes up for that. */
	bool from_end =
		code->machine == EM_X86_64 && (relocation->type == R_X86_64_PC32 || relocation->type == R_X86_64_PLT32);
	u64 value = relocation->value + (from_end ? end - relocation->offset : 0), shown = value;

	if (relocation->name)
		return (struct code_target){arena_printable(&dso->arena, relocation->name), value, .elsewhere = true};
	elf_file_each_section (section, code->file)
		if (section.header.sh_flags & SHF_ALLOC && value - section.header.sh_addr <= section.header.sh_size)
			shown = value - section.header.sh_addr;
	return target_in(dso, value - dso_link_address(dso, 0), shown);
}

static struct code_target generated_target(struct dso *dso, u64 run_time_address)
{
	u64 address;

	return dso_address(dso, run_time_address, &address) && address != run_time_address ?
		       target_in(dso, address, run_time_address) :
		       (struct code_target){.shown_address = run_time_address};
}

static const struct code_target *kept_target_of(const struct code *code, u64 start)
{
	const struct kept_function *kept = code->kept;
	size_t count = kept ? count_up_to_key(kept->targets, kept->target_count, sizeof(*kept->targets), start) : 0;

	return count && kept->targets[count - 1].instruction == start ? &kept->targets[count - 1].target : NULL;
}

static const struct relocation *relocation_in(const struct code *code, u64 start, u64 end)
{
	size_t before = start ? vec_count_up_to(&code->relocations, start - 1) : 0;

	return before < code->relocations.count && code->relocations.at[before].offset < end ?
		       &code->relocations.at[before] :
		       NULL;
}

bool code_has_hidden_target(const struct code *code, u64 start, u64 end)
{
	return relocation_in(code, start, end) || kept_target_of(code, start);
}

struct code_target code_target_of(const struct code *code, u64 start, u64 end, u64 apparent)
{
	struct dso *dso = code->symbol->dso, *kernel = dso->dsos->kernel;
	const struct relocation *relocation = relocation_in(code, start, end);
	u64 in_kernel;

	if (relocation)
		return relocated_target(code, relocation, end);
	if (kept_target_of(code, start))
		return *kept_target_of(code, start);
	if (apparent - code->shown_start < code->bytes.size)
		return (struct code_target){symbol_name(code->symbol), apparent - code->shown_start, apparent,
					    code->symbol};
	if (dso->jit)
		return generated_target(dso, apparent);
	if (code->kept)
		return (struct code_target){.shown_address = apparent};

	struct code_target target = target_in(dso, code->symbol->start + (apparent - code->shown_start), apparent);

	/* In the running kernel a module's calls lead straight to their targets. */
	if (!target.name && code->from_running_kernel && kernel && dso_address(kernel, apparent, &in_kernel))
		return target_in(kernel, in_kernel, apparent);
	return target;
}
