/* x86-64 code with no call-frame rules. argv[1]: bare, framed, scratch, generated at run time, or python. */
#include "spin.h"

#include <string.h>
#include <sys/mman.h>

enum { TURNS = 400000000 };

void bare(long turns);
void framed(long turns);
void scratch(long turns);

#define FUNCTION(name, before, after)                                                                                 \
	".text\n.type " #name ", @function\n" #name ": " before "\n1: dec %rdi\njnz 1b\n" after "\nret\n.size " #name \
	", . - " #name "\n"

__asm__(FUNCTION(bare, "", ""));
__asm__(FUNCTION(framed, "push %rbp; mov %rsp, %rbp; sub $32, %rsp", "leave"));
/* Its top of stack is a return address that litter() left behind. */
__asm__(FUNCTION(scratch, "push %rbp; mov %rdi, %rbp; sub $8, %rsp", "add $8, %rsp; pop %rbp"));

KEEP static void innermost(void)
{
	__asm__ volatile("");
}

KEEP static void litter(void)
{
	innermost();
}

KEEP static void called_back(void)
{
	SPIN(150);
}

typedef void stub(void (*callee)(void));

static stub *generate(const unsigned char *code, size_t size)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return (stub *)memcpy(page, code, size);
}

KEEP static void run_generated(void)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};

	generate(code, sizeof(code))(called_back);
}

KEEP static void interpret(void) __asm__("_PyEval_EvalFrameDefault");
KEEP static void interpret(void)
{
	called_back();
}

KEEP static void run_python_stub(void)
{
	/* sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
	static const unsigned char code[] = {0x48, 0x83, 0xec, 0x08, 0xff, 0xd7, 0x48, 0x83, 0xc4, 0x08, 0xc3};

	generate(code, sizeof(code))(interpret);
}

KEEP static void caller(const char *which)
{
	int first = (unsigned char)which[0];

	litter();
	if (first == 'b')
		bare(TURNS);
	else if (first == 'f')
		framed(TURNS);
	else if (first == 's')
		scratch(TURNS);
	else if (first == 'p')
		run_python_stub();
	else
		run_generated();
}

KEEP int main(int argc, char **argv)
{
	caller(argv[argc - 1]);
	return 0;
}
