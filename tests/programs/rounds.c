/* Spins in the function that -DHOT names and prints a line: once, and again for each byte of input. argv[1]: ms. */
#include "spin.h"

#include <stdlib.h>
#include <unistd.h>

#ifndef HOT
#define HOT hot
#endif

KEEP static void HOT(long milliseconds)
{
	SPIN(milliseconds);
}

KEEP int main(int argc, char **argv)
{
	char byte;

	do
		HOT(argc > 1 ? atol(argv[1]) : 50);
	while (write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1);
	return 0;
}
