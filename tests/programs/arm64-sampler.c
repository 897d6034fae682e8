/*
 * An arm64 program that samples itself, with libgcc's unwinder as the judge. Arguments: a case and a count. It prints
 *   map START SIZE OFFSET PATH      for each piece of code
 *   sample REGISTERS STACK CHAIN    in hex: x0 to x30, sp and pc; the bytes from sp up; pc and the return addresses
 * With -DBARE the assembly has no call-frame rules. libgcc needs them, so that build is only for perf to read.
 */
#ifdef __aarch64__
#include "spin.h"

#include <alloca.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>
#include <unwind.h>

enum { MAX_FRAMES = 512, KERNEL_SA_RESTORER = 0x04000000 };

#ifdef BARE
#define CFI(directives) ""
#else
#define CFI(directives) directives ";"
#endif
#define FUNCTION(name, body)                                                                           \
	__asm__(".text; .globl " #name "; .type " #name ", %function;" #name ":" CFI(".cfi_startproc") \
			body CFI(".cfi_endproc") ".size " #name ", . - " #name)
#define COUNT_DOWN "mov x9, 4; 1: subs x9, x9, 1; b.ne 1b;"
#define ENTER                            \
	"stp x29, x30, [sp, -32]!;" CFI( \
		".cfi_def_cfa_offset 32; .cfi_offset 29, -32; .cfi_offset 30, -24") "mov x29, sp;"
#define LEAVE "ldp x29, x30, [sp], 32;" CFI(".cfi_def_cfa_offset 0; .cfi_restore 29; .cfi_restore 30") "ret;"

void bare_leaf(void);
void framed(void (*callback)(void));
void trampoline(void);
const void *_Unwind_Find_FDE(void *pc, void *bases[3]);

FUNCTION(bare_leaf, COUNT_DOWN "ret;");
FUNCTION(framed, ENTER COUNT_DOWN "blr x0;" COUNT_DOWN LEAVE);
/* As in the kernel's vdso, it has no rules and is known by its instructions. */
__asm__(".text; nop; .globl trampoline; .type trampoline, %function;"
	"trampoline: mov x8, 139; svc 0; .size trampoline, 8");

static const unsigned char *stack_top;
static volatile long samples_left, sink;
static unsigned long chain[MAX_FRAMES];
static size_t frames;

static void print_hex(const void *start, size_t size)
{
	static char text[1 << 17];
	const unsigned char *bytes = start;

	for (size_t i = 0; i < size; i++) {
		text[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
		text[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
	}
	putchar(' ');
	fwrite(text, 2, size, stdout);
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *unused)
{
	chain[frames] = _Unwind_GetIP(context);
	frames += chain[frames] != 0;
	return frames < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* One shot at a time, so that the work goes on however long a sample takes. */
static void set_timer(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 60 + samples_left % 61}, NULL);
}

static void take_sample(int number, siginfo_t *info, void *context)
{
	mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
	unsigned long pc = saved->pc;
	void *bases[3];
	size_t first = 2; /* past this handler and its trampoline */

	/* libgcc cannot start from a trampoline. */
	if (pc - (unsigned long)trampoline < 8) {
		set_timer();
		return;
	}
	/* A PLT stub has no rules and no frame, so libgcc is started from its caller. */
	if (!_Unwind_Find_FDE((void *)pc, bases)) {
		saved->pc = saved->regs[30];
		first--;
	}
	frames = 0;
	_Unwind_Backtrace(add_frame, NULL);
	saved->pc = chain[first] = pc;
	fputs("sample", stdout);
	print_hex(saved->regs, 33 * sizeof(long));
	print_hex((void *)saved->sp, stack_top - (unsigned char *)saved->sp);
	print_hex(chain + first, (frames - first) * sizeof(long));
	putchar('\n');
	if (--samples_left)
		set_timer();
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
	unsigned long action[] = {(unsigned long)handler, SA_SIGINFO | KERNEL_SA_RESTORER, (unsigned long)trampoline,
				  0};

	syscall(SYS_rt_sigaction, number, action, NULL, sizeof(long));
}

KEEP static void leaf(void)
{
	for (volatile int turn = 0; turn < 5; turn++)
		sink++;
}

KEEP static void with_alloca(long size)
{
	*(volatile char *)alloca(size) = 0;
	leaf();
}

KEEP static void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	with_alloca(16 + depth);
}

KEEP static void calls(void)
{
	recurse(12);
}

KEEP static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

KEEP static void libc(void)
{
	char words[24][8];

	for (int i = 0; i < 24; i++)
		snprintf(words[i], sizeof(*words), "%d", i * 7919 % 101);
	for (int i = 0; i < 3; i++)
		qsort(words, 24, sizeof(*words), compare);
}

KEEP static void inner_handler(int number, siginfo_t *info, void *context)
{
	for (int i = 0; i < 100; i++)
		calls();
}

KEEP static void outer_handler(int number, siginfo_t *info, void *context)
{
	raise(SIGUSR2);
	inner_handler(number, info, context);
}

KEEP static void signals(void)
{
	raise(SIGUSR1);
}

KEEP static void assembly(void)
{
	bare_leaf();
	framed(leaf);
}

static int print_maps(struct dl_phdr_info *file, size_t size, void *unused)
{
	for (const Elf64_Phdr *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum; segment++)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			printf("map %lx %lx %lx %s\n", file->dlpi_addr + segment->p_vaddr, segment->p_memsz,
			       segment->p_offset, *file->dlpi_name ? file->dlpi_name : "/sampler");
	return 0;
}

KEEP int main(int argc, char **argv)
{
	void (*const cases[])(void) = {['c'] = calls, ['l'] = libc, ['s'] = signals, ['a'] = assembly};
	void (*work)(void) = cases[(unsigned char)argv[1][0]];

	stack_top = (unsigned char *)argv;
	samples_left = atol(argv[2]);
	dl_iterate_phdr(print_maps, NULL);
	handle(SIGALRM, take_sample);
	handle(SIGUSR1, outer_handler);
	handle(SIGUSR2, inner_handler);
	set_timer();
	while (samples_left)
		work();
	return 0;
}
#endif
