/* Runs /bin/true through vfork(), argv[1] times. */
#include "spin.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

KEEP static void run(void)
{
	if (vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is what is tested */
		execl("/bin/true", "true", NULL);
		_exit(1);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	for (int i = 0; argc > 1 && i < atoi(argv[1]); i++)
		run();
	return 0;
}
