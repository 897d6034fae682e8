/* Compiled in many ways into the ELF seeds: a PLT, call-frame rules, inlined calls, variables and a marker. */
struct item {
	struct item *next;
	long cells[3];
	unsigned flag : 3;
	union {
		const char *text;
		enum { OFF, ON } state;
	};
};

long total;
long elsewhere(long value, void *room);
long work(struct item *item, int turns);
long start(int turns);

static inline __attribute__((always_inline)) long inner(long value)
{
	return elsewhere(value * 3, &total) + 1;
}

static inline __attribute__((always_inline)) void outer(const struct item *item)
{
	total += inner(item->cells[1]);
}

__attribute__((noinline)) long work(struct item *item, int turns)
{
	for (int i = 0; i < turns; i++, item = item->next)
		outer(item);
#if defined(__x86_64__) && __has_include(<sys/sdt.h>)
#include <sys/sdt.h>
	STAP_PROBE2(fuzz, mark, item, turns);
#endif
	return inner(item->flag);
}

long start(int turns)
{
	_Alignas(64) struct item first = {&first};

	return work(&first, turns) + elsewhere(turns, __builtin_alloca((unsigned)turns));
}

#ifdef ODDITIES
/* A frame whose address is an expression, and a link to a file of common debug information, which is this one. */
__asm__(".text\nodd: .cfi_startproc\n.cfi_escape 15, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22\n"
	".fill 32, 1, 0x90\n.cfi_endproc\n"
	".section .gnu_debugaltlink\n.asciz \"/bin/app\"\n.fill 20, 1, 0xa1\n.text");
#endif
