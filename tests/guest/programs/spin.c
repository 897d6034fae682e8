/*
 * spin hot|alt
 *
 * Runs a loop of its own and then each of the test module's. Meanwhile it takes the name of the function that is
 * looping, so every sample carries the right answer.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static __attribute__((noipa)) void user_loop(void)
{
	for (volatile int turn = 0; turn < 2000000;)
		turn = turn + 1;
}

static __attribute__((noipa)) void enter_module(int fd, size_t loop)
{
	if (write(fd, "....", loop) < 0)
		err(1, "write");
}

int main(int argc, char **argv)
{
	static const char *const loops[] = {"text", "unlikely", "own", "inliner"};
	int fd = open("/proc/spin", O_WRONLY);
	char name[16];

	if (argc != 2 || fd < 0)
		errx(2, "usage: spin hot|alt, with that module loaded");
	user_loop();
	for (size_t i = 0; i < sizeof(loops) / sizeof(*loops); i++) {
		snprintf(name, sizeof(name), "%s_%s", argv[1], loops[i]);
		prctl(PR_SET_NAME, name);
		enter_module(fd, i + 1);
	}
	return 0;
}
