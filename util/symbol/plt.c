#include "symbol/plt.h"

#include "base/table.h"
#include "base/text.h"
#include "symbol/elf-symbols.h"

static const struct machine {
	u16 number;
	plt_decoder *decode;
	u32 jump_slot, global_data, indirect; /* relocation types */
} machines[] = {
	{EM_X86_64, plt_decode_x86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE},
	{EM_386, plt_decode_i386, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE},
	{EM_AARCH64, plt_decode_arm64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE},
};

struct targets {
	const struct elf_file *file;
	const struct machine *machine;
	const struct symtab *functions;
	TABLE(struct {
		u64 key;
		const char *name;
	}) by_slot;
	string_vec by_index; /* in the PLT's own relocation section */
};

static bool is_plt(const struct section *section)
{
	return section->header.sh_flags & SHF_EXECINSTR &&
	       (starts_with(section->name, ".plt") || string_equal(section->name, ".iplt"));
}

static bool get_relocation(const struct targets *targets, Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (!data || data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;

	const loose_u32 *addend = (const void *)elf_file_bytes_at(targets->file, plain.r_offset, sizeof(*addend));

	*relocation = (GElf_Rela){plain.r_offset, plain.r_info, addend ? *addend : 0};
	return true;
}

static void read_relocations(struct targets *targets, const struct section *section)
{
	Elf_Data *data = elf_getdata(section->scn, NULL);
	struct elf_symbols symbols;
	GElf_Rela relocation;
	GElf_Sym symbol;

	elf_symbols_open(targets->file, elf_getscn(targets->file->elf, section->header.sh_link), &symbols);
	for (int i = 0; get_relocation(targets, data, i, &relocation); i++) {
		u64 type = GELF_R_TYPE(relocation.r_info);
		const char *name = NULL;

		if (type == targets->machine->indirect) {
			const struct symtab_entry *resolver = symtab_find(targets->functions, (u64)relocation.r_addend);

			name = resolver && resolver->start == (u64)relocation.r_addend ? resolver->name : NULL;
		} else if (type == targets->machine->jump_slot || type == targets->machine->global_data) {
			name = elf_symbols_get(&symbols, (int)GELF_R_SYM(relocation.r_info), &symbol, NULL);
		}
		if (name)
			table_get(&targets->by_slot, relocation.r_offset)->name = name;
		if (ends_with(section->name, ".plt"))
			vec_push(&targets->by_index, name);
	}
}

static const char *target_name(const struct targets *targets, const struct plt_stub *stub)
{
	if (stub->kind == STUB_RELOCATION_INDEX)
		return stub->target < targets->by_index.count ? targets->by_index.at[stub->target] : NULL;

	__auto_type slot = stub->kind == STUB_GOT_SLOT ? table_find(&targets->by_slot, stub->target) : NULL;

	return slot ? slot->name : NULL;
}

static void add_section(const struct targets *targets, const struct section *section, struct arena *names,
			struct symtab *stubs)
{
	Elf_Data *data = elf_getdata(section->scn, NULL);
	struct section got;

	if (!data || !data->d_buf)
		return;

	struct plt_code code = {cursor_over(data->d_buf, data->d_size), section->header.sh_addr, 0};

	if (elf_file_section_named(targets->file, ".got.plt", &got) ||
	    elf_file_section_named(targets->file, ".got", &got))
		code.got = got.header.sh_addr;
	while (code.bytes.left) {
		struct plt_stub stub = targets->machine->decode(code);
		const char *name = target_name(targets, &stub);

		if (name)
			symtab_add(stubs, arena_format(names, "%.*s@plt", (int)strcspn(name, "@"), name), code.address,
				   stub.size, false, BINDING_GLOBAL);
		cursor_take(&code.bytes, stub.size);
		code.address += stub.size;
	}
}

void plt_symbols_add(const struct elf_file *file, const struct symtab *functions, struct arena *names,
		     struct symtab *stubs)
{
	struct targets targets = {.file = file, .functions = functions};

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i].number == file->header.e_machine)
			targets.machine = &machines[i];
	if (!targets.machine)
		return;
	elf_file_each_section (section, file)
		if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
		    section.header.sh_flags & SHF_ALLOC)
			read_relocations(&targets, &section);
	elf_file_each_section (section, file)
		if (is_plt(&section))
			add_section(&targets, &section, names, stubs);
	table_release(&targets.by_slot);
	vec_release(&targets.by_index);
}

bool plt_contains(struct elf_file *file, u64 address)
{
	size_t count = 0;

	for (struct section section = {0};
	     !file->knows_stubs && count < MAX_STUB_SECTIONS && elf_file_next_section(file, &section);) {
		if (is_plt(&section)) {
			file->stubs_start[count] = section.header.sh_addr;
			file->stubs_size[count++] = section.header.sh_size;
		}
	}
	file->knows_stubs = true;
	for (size_t i = 0; i < MAX_STUB_SECTIONS; i++)
		if (address - file->stubs_start[i] < file->stubs_size[i])
			return true;
	return false;
}
