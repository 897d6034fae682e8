#include "builtin.h"
int cmd_top(char **argv)
{
	return !argv;
}
