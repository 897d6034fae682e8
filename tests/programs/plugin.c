/* A library: mid() calls a static function that -DHOT names. Exported functions lie on both sides of that. */
#include "spin.h"

#ifndef HOT
#define HOT leaf
#endif

KEEP int tiny(void)
{
	return 1;
}

KEEP static void HOT(long milliseconds)
{
	SPIN(milliseconds);
}

KEEP void mid(long milliseconds)
{
	HOT(milliseconds);
}
