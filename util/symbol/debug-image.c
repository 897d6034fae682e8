#include "symbol/debug-image.h"

#include "base/compress.h"
#include "base/cursor.h"
#include "base/text.h"
#include "base/workers.h"
#include "symbol/relocation.h"

#define MAX_EXPANDED_SIZE (16384 * MIB)

enum { PLAIN, ZLIB = ELFCOMPRESS_ZLIB, ZSTD };

struct part {
	const char *name;
	struct section section;
	struct cursor packed;
	u32 method;
	u64 size, offset;
	bool failed;
};

struct assembly {
	VEC(struct part) parts;
	u8 *bytes;
};

bool debug_section_named(const struct elf_file *file, const char *name, struct section *section)
{
	AUTO_FREE char *plain = string_format(".debug_%s", name);
	AUTO_FREE char *old = string_format(".zdebug_%s", name);

	return elf_file_section_named(file, plain, section) || elf_file_section_named(file, old, section);
}

static void add_part(struct assembly *assembly, const struct elf_file *file, const char *name)
{
	struct part part = {.name = name};
	Elf_Data *data = debug_section_named(file, name, &part.section) ? elf_rawdata(part.section.scn, NULL) : NULL;

	if (!data || !data->d_buf)
		return;
	part.packed = cursor_over(data->d_buf, data->d_size);
	part.size = data->d_size;
	if (part.section.header.sh_flags & SHF_COMPRESSED) {
		GElf_Chdr header = {0};

		gelf_getchdr(part.section.scn, &header);
		cursor_take(&part.packed, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
		part.method = header.ch_type ? header.ch_type : UINT32_MAX;
		part.size = header.ch_size;
	} else if (starts_with(part.section.name, ".z")) {
		cursor_take(&part.packed, strlen("ZLIB"));
		part.method = ZLIB;
		part.size = be64toh(cursor_u64(&part.packed));
	}
	part.failed = part.packed.overrun || part.size > MIN(MAX_EXPANDED_SIZE, most_expanded(part.packed.left));
	part.size = part.failed ? 0 : part.size;
	vec_push(&assembly->parts, part);
}

static void expand_part(void *context, size_t index)
{
	const struct assembly *assembly = context;
	struct part *part = &assembly->parts.at[index];
	u8 *out = assembly->bytes + part->offset;

	if (part->failed)
		return;
	if (part->method == PLAIN)
		memcpy(out, part->packed.at, part->size);
	else if (part->method == ZLIB)
		part->failed = !inflate_exactly(out, part->size, part->packed.at, part->packed.left);
	else
		part->failed =
			part->method != ZSTD || !unzstd_exactly(out, part->size, part->packed.at, part->packed.left);
}

static void add_section_header(struct buffer *out, bool wide, u32 name, u32 type, u64 offset, u64 size)
{
	if (wide)
		buffer_add(out, &(Elf64_Shdr){name, type, .sh_offset = offset, .sh_size = size}, sizeof(Elf64_Shdr));
	else
		buffer_add(out, &(Elf32_Shdr){name, type, .sh_offset = (u32)offset, .sh_size = (u32)size},
			   sizeof(Elf32_Shdr));
}

/* The ELF header, the section headers and their names. Gives each part its place after them; returns the end. */
static u64 lay_out(struct buffer *out, const struct elf_file *file, struct assembly *assembly)
{
	enum { NAME_ROOM = 32 };
	bool wide = file->header.e_ident[EI_CLASS] == ELFCLASS64;
	u16 count = (u16)(2 + assembly->parts.count), machine = file->header.e_machine;
	u64 names = sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Shdr), end = names + count * NAME_ROOM;

#define HEADER(bits)                                                                                                  \
	{                                                                                                             \
		.e_type = ET_DYN, .e_machine = machine, .e_version = EV_CURRENT, .e_shoff = sizeof(Elf##bits##_Ehdr), \
		.e_ehsize = sizeof(Elf##bits##_Ehdr), .e_shentsize = sizeof(Elf##bits##_Shdr), .e_shnum = count,      \
		.e_shstrndx = 1                                                                                       \
	}
	if (wide)
		buffer_add(out, &(Elf64_Ehdr)HEADER(64), sizeof(Elf64_Ehdr));
	else
		buffer_add(out, &(Elf32_Ehdr)HEADER(32), sizeof(Elf32_Ehdr));
	memcpy(out->at, file->header.e_ident, EI_NIDENT);
	add_section_header(out, wide, 0, SHT_NULL, 0, 0);
	add_section_header(out, wide, 0, SHT_STRTAB, names, end - names);
	vec_each (part, &assembly->parts) {
		add_section_header(out, wide, (u32)(part - assembly->parts.at + 1) * NAME_ROOM, SHT_PROGBITS, end,
				   part->size);
		part->offset = end;
		end += ALIGN_UP(part->size, 8);
	}
	for (size_t i = 0; i < count; i++) {
		buffer_add_repeated(out, '\0', (ptrdiff_t)(names + (i + 1) * NAME_ROOM - out->size));
		if (i < assembly->parts.count)
			buffer_add_format(out, ".debug_%s", assembly->parts.at[i].name);
	}
	return end;
}

bool debug_image_make(const struct elf_file *file, enum debug_need need, struct elf_file **image, const char **damaged)
{
	/* The largest come first, to start expanding them first. */
	static const char *const for_lines[] = {"info",	    "str",     "line", "abbrev",      "ranges",
						"rnglists", "aranges", "addr", "str_offsets", "line_str"};
	static const char *const for_variables[] = {"loclists", "loc", "types"};
	/* libdw refuses a file with no entries, lines or frames; and what dwz finds in common can be strings alone. */
	bool needs_filler = need == NEED_NOTHING || (need >= NEED_LINES && !elf_has_debug_info(file));
	bool needs_work = needs_filler || file->header.e_type == ET_REL;
	struct assembly assembly = {0};
	AUTO_BUFFER start = {0};

	*image = NULL;
	*damaged = NULL;
	for (size_t i = 0; need >= NEED_LINES && i < ARRAY_SIZE(for_lines); i++)
		add_part(&assembly, file, for_lines[i]);
	for (size_t i = 0; need == NEED_VARIABLES && i < ARRAY_SIZE(for_variables); i++)
		add_part(&assembly, file, for_variables[i]);
	if (need == NEED_FRAMES)
		add_part(&assembly, file, "frame");
	if (needs_filler)
		vec_push(&assembly.parts, {"line", .packed = cursor_over("", 1), .size = 1});
	elf_file_each_section (section, file)
		needs_work |= section.header.sh_flags & SHF_COMPRESSED || starts_with(section.name, ".zdebug");
	if (needs_work && !elf_file_is_foreign(file)) {
		u64 size = lay_out(&start, file, &assembly);

		assembly.bytes = memcpy(memory_new(size), start.at, start.size);
		run_in_parallel(assembly.parts.count, expand_part, &assembly);
		vec_each (part, &assembly.parts) {
			*damaged = part->failed ? part->section.name : *damaged;
			if (!part->failed && part->section.scn)
				relocations_apply(file, &part->section, assembly.bytes + part->offset, part->size);
		}
		if (*damaged)
			free(assembly.bytes);
		else
			*image = elf_file_from_memory(assembly.bytes, size, file->path);
	}
	vec_release(&assembly.parts);
	return !*damaged;
}
