/*
 * A runtime that does as its arguments say. Its code area is two pages at CODE_START, with a loop every 0x40 bytes.
 *   page:N             fills page N and makes it executable
 *   run:OFFSET         spins in the loop there
 *   replace:OFFSET     puts other code there
 *   map:TEXT           appends to /tmp/perf-PID.map
 *   load:OFFSET:NAME   logs a function in ./jit-PID.dump
 *   lines:OFFSET:FILE  logs that the function to come has its loop on line 2 of FILE, and its return on line 3
 *   move:OFFSET:OFFSET logs a move
 *   bytes:HEX          appends to the dump
 *   buffer             from now on, writes the logs only as it exits
 *   delete             deletes both files
 *   wait               prints a line and waits for a byte
 */
#include "spin.h"

#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CODE_START 0x10000000UL

#ifdef __aarch64__
enum { MACHINE = EM_AARCH64, RETURN_OFFSET = 8 };
static const uint32_t loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};		       /* subs, b.ne, ret */
static const uint32_t other_loop[] = {0xd503201f, 0xf1000400, 0x54ffffc1, 0xd65f03c0}; /* a nop first */
#else
enum { MACHINE = EM_X86_64, RETURN_OFFSET = 5 };
static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};		/* dec, jne, ret */
static const uint8_t other_loop[] = {0x90, 0x48, 0xff, 0xcf, 0x75, 0xfa, 0xc3}; /* a nop first */
#endif

enum { SPACING = 0x40, RUN_MICROSECONDS = 40000 };
enum { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO };

static char *code, map_path[64], dump_path[64];
static FILE *dump;
static uint64_t loads;
static int buffers;

static void check(int succeeded, const char *what)
{
	if (!succeeded) {
		perror(what);
		exit(1);
	}
}

static void put32(uint32_t value)
{
	fwrite(&value, sizeof(value), 1, dump);
}

static void put64(uint64_t value)
{
	fwrite(&value, sizeof(value), 1, dump);
}

static void put_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	put64(now.tv_sec * 1000000000ULL + now.tv_nsec);
}

static void open_dump(void)
{
	const uint32_t header[] = {0x4a695444, 1, 40, MACHINE, 0, getpid()};

	if (dump)
		return;
	dump = fopen(dump_path, "w+");
	check(dump != NULL, dump_path);
	fwrite(header, sizeof(header), 1, dump);
	put_time();
	put64(0);
	fflush(dump);
	/* This is how a profiler learns of the file. */
	check(mmap(NULL, getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED, "mmap");
}

static void begin_entry(uint32_t kind, size_t body_size)
{
	open_dump();
	put32(kind);
	put32(16 + body_size);
	put_time();
}

static void log_load(uint64_t address, const char *name)
{
	begin_entry(CODE_LOAD, 40 + strlen(name) + 1 + sizeof(loop));
	put32(getpid());
	put32(getpid());
	put64(address);
	put64(address);
	put64(sizeof(loop));
	put64(++loads);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
}

static void log_move(uint64_t from, uint64_t to)
{
	begin_entry(CODE_MOVE, 48);
	put32(getpid());
	put32(getpid());
	put64(to);
	put64(from);
	put64(to);
	put64(sizeof(loop));
	put64(loads);
}

static void log_lines(uint64_t address, const char *file)
{
	begin_entry(CODE_DEBUG_INFO, 16 + 2 * (16 + strlen(file) + 1));
	put64(address);
	put64(2);
	for (uint64_t i = 0; i < 2; i++) {
		put64(address + i * RETURN_OFFSET);
		put32(2 + i);
		put32(0);
		fwrite(file, strlen(file) + 1, 1, dump);
	}
}

static void log_bytes(const char *hex)
{
	open_dump();
	for (; hex[0] && hex[1]; hex += 2)
		fputc((int)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16), dump);
}

static void add_to_map(const char *text)
{
	static FILE *map;

	map = map ?: fopen(map_path, "w");
	check(map && fputs(text, map) >= 0, map_path);
}

static void fill_page(size_t number)
{
	size_t size = getpagesize();
	char *page = code + number * size;

	for (size_t offset = 0; offset < size; offset += SPACING)
		memcpy(page + offset, loop, sizeof(loop));
	__builtin___clear_cache(page, page + size);
	check(mprotect(page, size, PROT_READ | PROT_EXEC) == 0, "mprotect");
}

static void replace(size_t offset)
{
	check(mprotect(code, getpagesize(), PROT_READ | PROT_WRITE) == 0, "mprotect");
	memcpy(code + offset, other_loop, sizeof(other_loop));
	__builtin___clear_cache(code, code + getpagesize());
	check(mprotect(code, getpagesize(), PROT_READ | PROT_EXEC) == 0, "mprotect");
}

KEEP static void run(size_t offset)
{
	for (long long end = thread_microseconds() + RUN_MICROSECONDS; thread_microseconds() < end;)
		((void (*)(long))(code + offset))(1000000);
}

static void take_step(const char *step, const char *argument)
{
	char *rest, byte;
	size_t number = strtoul(argument, &rest, 16);

	if (!strcmp(step, "page")) {
		fill_page(number);
	} else if (!strcmp(step, "run")) {
		run(number);
	} else if (!strcmp(step, "replace")) {
		replace(number);
	} else if (!strcmp(step, "map")) {
		add_to_map(argument);
	} else if (!strcmp(step, "load")) {
		log_load(CODE_START + number, rest + 1);
	} else if (!strcmp(step, "lines")) {
		log_lines(CODE_START + number, rest + 1);
	} else if (!strcmp(step, "move")) {
		log_move(CODE_START + number, CODE_START + strtoul(rest + 1, NULL, 16));
	} else if (!strcmp(step, "bytes")) {
		log_bytes(argument);
	} else if (!strcmp(step, "buffer")) {
		buffers = 1;
	} else if (!strcmp(step, "delete")) {
		unlink(map_path);
		unlink(dump_path);
	} else {
		check(!strcmp(step, "wait") && write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) >= 0,
		      step);
	}
}

int main(int argc, char **argv)
{
	snprintf(map_path, sizeof(map_path), "/tmp/perf-%d.map", getpid());
	snprintf(dump_path, sizeof(dump_path), "jit-%d.dump", getpid());
	code = mmap((void *)CODE_START, 2UL * getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	check(code == (void *)CODE_START, "mmap");
	for (int i = 1; i < argc; i++) {
		const char *step = strsep(&argv[i], ":");

		take_step(step, argv[i] ?: "");
		if (!buffers)
			fflush(NULL);
	}
	return 0;
}
