/*
 * Makes exactly argv[1] one-byte writes to /dev/null and prints a line: once, and again for each byte of input.
 * Each is a pwrite() whose offset counts from 0. A pause of argv[2] microseconds follows it.
 */
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier) */

#include "spin.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

KEEP static void emit(int fd, off_t number)
{
	if (pwrite(fd, "x", 1, number) != 1)
		exit(1);
}

int main(int argc, char **argv)
{
	long count = atol(argv[1]), pause = argc > 2 ? atol(argv[2]) : 0, number = 0;
	int fd = open("/dev/null", O_WRONLY);
	char byte;

	do {
		for (long i = 0; i < count; i++) {
			emit(fd, number++);
			if (pause)
				usleep(pause);
		}
	} while (write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1);
	return 0;
}
