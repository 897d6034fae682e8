#include "builtin.h"

int cmd_stat(UNUSED char **argv)
{
	return command_unknown("stat");
}
