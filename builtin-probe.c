#include "builtin.h"

int cmd_probe(UNUSED char **argv)
{
	return command_unknown("probe");
}
