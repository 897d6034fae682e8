#include "fuzz.h"

#include "../../builtin.h"
#include "base/file.h"
#include "base/text.h"

#include <sanitizer/common_interface_defs.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

enum { WATCHED_DESCRIPTORS = 24 };

static _Noreturn void fail(const char *problem)
{
	__sanitizer_report_error_summary(problem);
	abort();
}

void put_file(const char *path, const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || write_all(fd, bytes, size) || ftruncate(fd, (off_t)size))
		fail("cannot write the input; start this through run.py");
}

static int open_descriptors(void)
{
	int count = 0;

	for (int fd = 0; fd < WATCHED_DESCRIPTORS; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static command_main *command_for(const char *name)
{
	static const struct command readers[] = {
		{"report", cmd_report},	    {"script", cmd_script}, {"inject", cmd_inject},
		{"annotate", cmd_annotate}, {"export", cmd_export}, {"diff", cmd_diff},
		{"evlist", cmd_evlist},	    {"probe", cmd_probe},   {"buildid-list", cmd_buildid_list},
	};

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		if (string_equal(readers[i].name, name))
			return readers[i].run;
	fail("a target names an unknown command");
}

static void check_printed(void)
{
	AUTO_BUFFER text = {0};

	buffer_add_file(&text, "printed");
	for (const char *control = "\a\b\r\033"; text.size && *control; control++)
		if (memchr(text.at, *control, text.size))
			fail("a control character was printed");
}

void run_command(const char *words)
{
	AUTO_FREE char *copy = string_copy(words);
	AUTO_VEC VEC(char *) argv = {0};
	int before = open_descriptors(), printed = open("printed", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	dup2(printed, STDOUT_FILENO);
	close(printed);
	for (char *rest = copy; rest;)
		vec_push(&argv, strsep(&rest, " "));
	vec_push(&argv, NULL);
	command_for(argv.at[0])(argv.at);
	check_printed();
	if (open_descriptors() != before)
		fail("a file was left open");
}

static const struct target *chosen_target(void)
{
	const char *name = getenv("FUZZ_TARGET") ?: "";

	for (const struct target *target = targets; target->name; target++)
		if (string_equal(target->name, name))
			return target;
	fail("FUZZ_TARGET names no target; start this through run.py");
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	const struct target *target = chosen_target();
	size_t count = 0;

	if (!size)
		return 0;
	target->take(target, bytes + 1, size - 1);
	while (target->commands && target->commands[count])
		count++;
	if (count)
		run_command(target->commands[bytes[0] % count]);
	return 0;
}
