/* main -> mid -> leaf for three quarters of the time, and main -> other for the rest. argv[1]: milliseconds. */
#include "spin.h"

#include <stdlib.h>

KEEP static void leaf(long milliseconds)
{
	SPIN(milliseconds);
}

KEEP static void mid(long milliseconds)
{
	leaf(milliseconds);
}

KEEP static void other(long milliseconds)
{
	SPIN(milliseconds);
}

KEEP int main(int argc, char **argv)
{
	long milliseconds = argc > 1 ? atol(argv[1]) : 200;

	mid(milliseconds * 3 / 4);
	other(milliseconds / 4);
	return 0;
}
