#include "builtin.h"

int cmd_list(UNUSED char **argv)
{
	return command_unknown("list");
}
