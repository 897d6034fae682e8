#include "symbol/disassembler.h"

#include "base/guarded.h"

#include <ctype.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* For code that has no file: the least that objdump takes, and a symbol, without which it marks no address. */
static int write_as_elf(int fd, const struct code *code)
{
	const struct least_elf {
		Elf64_Ehdr header;
		Elf64_Shdr sections[4];
		Elf64_Sym symbols[2];
		char names[32];
	} start = {
		{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
		 ET_EXEC,
		 code->machine,
		 EV_CURRENT,
		 .e_shoff = sizeof(Elf64_Ehdr),
		 .e_ehsize = sizeof(Elf64_Ehdr),
		 .e_shentsize = sizeof(Elf64_Shdr),
		 .e_shnum = 4,
		 .e_shstrndx = 2},
		{{0},
		 {1, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, code->shown_start, sizeof(start), code->bytes.size},
		 {sizeof("\0.text"), SHT_STRTAB, 0, 0, offsetof(struct least_elf, names), sizeof(start.names)},
		 {sizeof("\0.text\0.strtab"), SHT_SYMTAB, 0, 0, offsetof(struct least_elf, symbols),
		  sizeof(start.symbols), .sh_link = 2, .sh_info = 1, .sh_entsize = sizeof(Elf64_Sym)}},
		{{0}, {sizeof("\0"), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, code->shown_start, code->bytes.size}},
		"\0.text\0.strtab\0.symtab",
	};

	return write_all(fd, &start, sizeof(start)) || write_all(fd, code->bytes.at, code->bytes.size);
}

/* The file goes in as standard input, so its name is never part of a command line. */
static int run(const struct code *code, const struct disassembler_options *options, struct arena *arena,
	       struct buffer *output)
{
	AUTO_CLOSE int in =
		code->file && code->file->mapped ? open_stored(code->file->path) : memfd_create("code", MFD_CLOEXEC);
	AUTO_CLOSE int out = memfd_create("disassembly", MFD_CLOEXEC);
	const char *arguments[] = {
		options->objdump,
		"/proc/self/fd/0",
		"-d",
		"-z",
		"--no-show-raw-insn",
		arena_format(arena, "--section=%s", code->file ? code->section : ".text"),
		arena_format(arena, "--start-address=%#" PRIx64, code->shown_start),
		arena_format(arena, "--stop-address=%#" PRIx64, code->shown_start + code->bytes.size),
		options->style ? "-M" : NULL,
		options->style,
		NULL,
	};
	posix_spawn_file_actions_t actions;
	int status = 0;
	pid_t pid;

	if (in < 0 || out < 0 ||
	    (!code->file ? write_as_elf(in, code) :
			   !code->file->mapped && write_all(in, code->file->bytes, code->file->size)))
		return errno;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);

	int failure = posix_spawnp(&pid, options->objdump, &actions, NULL, (char *const *)arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (failure)
		return failure;
	waitpid(pid, &status, 0);
	return buffer_add_file(output, arena_format(arena, "/proc/self/fd/%d", out)) ? errno : 0;
}

/* "bl 1234 <name+0x8>": we name the address ourselves, which in a module the file alone does not allow. */
static void take_text(struct decoded *decoded, const char *text)
{
	const char *open = strstr(text, " <"), *close = open ? strrchr(open, '>') : NULL, *number = open;

	while (close && number > text && (isxdigit((u8)number[-1]) || number[-1] == 'x'))
		number--;
	decoded->has_address = close && number < open;
	if (decoded->has_address) {
		decoded->address = strtoull(number, NULL, 16);
		decoded->address_at = (size_t)(number - text);
		buffer_add(&decoded->text, text, decoded->address_at);
		text = close + 1;
	}
	buffer_add_string(&decoded->text, text);
}

const char *disassemble_with_objdump(const struct code *code, const struct disassembler_options *options,
				     struct arena *arena, instruction_vec *instructions)
{
	u64 end = code->shown_start + code->bytes.size;
	AUTO_VEC instruction_vec lines = {0};
	AUTO_BUFFER output = {0};
	struct decoded decoded = {0};

	int failure = run(code, options, arena, &output);

	if (failure)
		return arena_format(arena, "%s cannot be run: %s; give --objdump another program", options->objdump,
				    strerror(failure));
	for (char *rest = output.at, *line, *after; (line = strsep(&rest, "\n"));) {
		u64 address = strtoull(line, &after, 16);

		if (after > line && *after == ':' &&
		    address >= (lines.count ? vec_last(&lines)->shown_address + 1 : code->shown_start) && address < end)
			vec_push(&lines, {address, .text = after + 1 + strspn(after + 1, " \t")});
	}
	vec_each (line, &lines) {
		take_text(&decoded, line->text);
		instructions_add(instructions, code, line->shown_address,
				 (u32)((line == vec_last(&lines) ? end : line[1].shown_address) - line->shown_address),
				 &decoded, arena);
	}
	buffer_release(&decoded.text);
	return lines.count ?
		       NULL :
		       arena_format(arena,
				    "%s shows no instructions for it; give --objdump one that knows its processor",
				    options->objdump);
}
