/*
 * Takes 30 page faults in the PLT stub of labs() and 20 in that of llabs(): timer samples hit so short a stub only by
 * luck. The padding keeps the stubs far from main(). Needs -fno-builtin and -fno-toplevel-reorder.
 */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 65536 };

extern char first_byte[] __asm__("__executable_start"), etext[];

long (*volatile taken)(long);
static volatile long long result;

__asm__(".text\n.skip 1 << 18");

__attribute__((section(".text"))) int main(void)
{
#ifdef TAKE_ADDRESS
	taken = labs;
#endif
	/* A fault may map the pages around it too, but only within one mapping; this makes main() its own. */
	madvise((void *)((uintptr_t)main & -(uintptr_t)PAGE), 2 * (size_t)PAGE, MADV_RANDOM);
	for (int turn = 0; turn < 50; turn++) {
		madvise(first_byte, (uintptr_t)etext - (uintptr_t)first_byte, MADV_DONTNEED);
		result = turn < 30 ? labs(turn) : llabs(turn);
	}
	return 0;
}

__asm__(".text\n.skip 1 << 18");
