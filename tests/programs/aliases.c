/* One function under the three kinds of name that glibc gives its own. */
#include "spin.h"

KEEP void internal(void) __asm__("__foo");

void internal(void)
{
	SPIN(50);
}

static void local(void) __asm__("__GI_foo") __attribute__((alias("__foo"), used));
void foo(void) __attribute__((weak, alias("__foo")));

int main(void)
{
	foo();
	return 0;
}
