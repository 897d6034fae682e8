#include "symbol/disassembler.h"

#include "base/text.h"
#include "base/workers.h"

#define PACKAGE "perf" /* bfd.h insists on it */
#include <dis-asm.h>

static void add_target(struct buffer *text, const struct code_target *target)
{
	if (!target->elsewhere)
		buffer_add_hex(text, target->shown_address, 0, ' ');
	if (!target->name)
		return;
	buffer_add_string(text, target->elsewhere ? "<" : " <");
	buffer_add_string(text, target->name);
	if (target->offset) {
		buffer_add_string(text, "+0x");
		buffer_add_hex(text, target->offset, 0, ' ');
	}
	buffer_add_char(text, '>');
}

static const char *finish_text(const struct instruction *instruction, struct decoded *decoded, struct arena *arena)
{
	struct buffer *text = &decoded->text;

	for (char *tab = buffer_string(text); (tab = strchr(tab, '\t'));)
		*tab = ' ';
	if (decoded->has_address) {
		const char *after = arena_strdup(arena, text->at + decoded->address_at);

		text->size = decoded->address_at;
		add_target(text, &instruction->target);
		buffer_add_string(text, after);
	} else if (instruction->refers) {
		buffer_add_string(text, "        # ");
		add_target(text, &instruction->target);
	}
	while (text->size && text->at[text->size - 1] == ' ')
		text->size--;
	return arena_printable(arena, arena_copy(arena, text->at, text->size));
}

void instructions_add(instruction_vec *instructions, const struct code *code, u64 shown_address, u32 size,
		      struct decoded *decoded, struct arena *arena)
{
	struct instruction instruction = {shown_address, size};

	instruction.refers = decoded->has_address || code_has_hidden_target(code, shown_address, shown_address + size);
	if (instruction.refers)
		instruction.target = code_target_of(code, shown_address, shown_address + size, decoded->address);
	if (arena)
		instruction.text = finish_text(&instruction, decoded, arena);
	vec_push(instructions, instruction);
	*decoded = (struct decoded){{decoded->text.at, 0, decoded->text.capacity}};
}

static PRINTF(2, 0) int add_piece(struct decoded *decoded, const char *format, va_list arguments)
{
	/* Nearly every piece is one of these two, for which printf would take a third of the time. */
	if (string_equal(format, "%s")) {
		buffer_add_string(&decoded->text, va_arg(arguments, const char *));
	} else if (string_equal(format, "%.*s")) {
		size_t length = (size_t)va_arg(arguments, int);
		const char *text = va_arg(arguments, const char *);

		buffer_add(&decoded->text, text, strnlen(text, length));
	} else {
		buffer_add_vformat(&decoded->text, format, arguments);
	}
	return 0;
}

static PRINTF(2, 3) int print_plain(void *decoded, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_piece(decoded, format, arguments);
	va_end(arguments);
	return 0;
}

static PRINTF(3, 4) int print_styled(void *decoded, UNUSED int style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_piece(decoded, format, arguments);
	va_end(arguments);
	return 0;
}

static int skip_plain(UNUSED void *decoded, UNUSED const char *format, ...)
{
	return 0;
}

static int skip_styled(UNUSED void *decoded, UNUSED int style, UNUSED const char *format, ...)
{
	return 0;
}

static void note_address(bfd_vma address, struct disassemble_info *info)
{
	struct decoded *decoded = info->stream;

	*decoded = (struct decoded){decoded->text, true, decoded->text.size, address};
}

/* binutils 2.39 added the last parameter; older ones ignore it. */
typedef void info_initialiser(struct disassemble_info *info, void *stream, fprintf_ftype plain,
			      __typeof__(print_styled) *styled);

const char *disassemble(const struct code *code, const struct disassembler_options *options, struct arena *arena,
			instruction_vec *instructions)
{
	info_initialiser *volatile initialise = (info_initialiser *)(void (*)(void))init_disassemble_info;
	struct disassemble_info info;
	struct decoded decoded = {0};

	if (options->objdump)
		return disassemble_with_objdump(code, options, arena, instructions);
	initialise(&info, &decoded, arena ? print_plain : skip_plain, arena ? print_styled : skip_styled);
	info.arch = code->machine == EM_X86_64 || code->machine == EM_386 ? bfd_arch_i386 :
		    code->machine == EM_AARCH64				  ? bfd_arch_aarch64 :
									    bfd_arch_unknown;
	info.mach = code->machine == EM_X86_64 ? bfd_mach_x86_64 : code->machine == EM_386 ? bfd_mach_i386_i386 : 0;
	info.endian = info.endian_code = BFD_ENDIAN_LITTLE;
	info.buffer = (u8 *)code->bytes.at;
	info.buffer_vma = code->shown_start;
	info.buffer_length = code->bytes.size;
	info.print_address_func = note_address;
	info.disassembler_options = options->style;

	disassembler_ftype decode = disassembler(info.arch, false, info.mach, NULL);

	if (!decode)
		return "its code is for another kind of processor; name a disassembler with --objdump, such as "
		       "llvm-objdump or aarch64-linux-gnu-objdump";

	/* Only the x86 decoder is free of static state. */
	static pthread_mutex_t shared = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;

	HOLD(info.arch == bfd_arch_i386 ? &own : &shared);
	disassemble_init_for_target(&info);
	for (size_t offset = 0; offset < code->bytes.size;) {
		int size = decode(code->shown_start + offset, &info);

		if (size <= 0) {
			decoded = (struct decoded){{decoded.text.at, 0, decoded.text.capacity}};
			buffer_add_string(&decoded.text, "(bad)");
		}
		size = (int)MIN((size_t)MAX(size, 1), code->bytes.size - offset);
		instructions_add(instructions, code, code->shown_start + offset, (u32)size, &decoded, arena);
		offset += (size_t)size;
	}
	disassemble_free_target(&info);
	buffer_release(&decoded.text);
	return NULL;
}
