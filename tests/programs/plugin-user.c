/* Calls plugin.c as rounds.c calls its own function. */
#include "spin.h"

#include <unistd.h>

void mid(long milliseconds);

KEEP int main(void)
{
	char byte;

	do
		mid(50);
	while (write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1);
	return 0;
}
