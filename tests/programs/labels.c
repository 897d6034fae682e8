/* x86-64 assembly: a function with no size, and one with a label inside it. Each runs for as long as the other. */
#include "spin.h"

void sizeless(long turns);
void sized(long turns);

__asm__(".text\n"
	".globl sizeless, sized, label\n"
	".type sizeless, @function\n"
	"sizeless: nop\n"
	"1: dec %rdi\n"
	"jnz 1b\n"
	"ret\n"
	".type sized, @function\n"
	"sized: nop\n"
	"label: dec %rdi\n"
	"jnz label\n"
	"ret\n"
	".size sized, . - sized\n");

int main(void)
{
	for (long long end = thread_microseconds() + 50000; thread_microseconds() < end;)
		sizeless(1000000);
	for (long long end = thread_microseconds() + 50000; thread_microseconds() < end;)
		sized(1000000);
	return 0;
}
