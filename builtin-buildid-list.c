#include "builtin.h"

#include "symbol/running-kernel.h"
#include "ui/listings.h"
#include "ui/output.h"

static int add_single(struct output *output, struct build_id id, const char *what)
{
	if (!id.size)
		return error("%s has no build-id; link it with --build-id", what);
	buffer_add_format(&output->text, "%s\n", build_id_text(&id).hex);
	return 0;
}

int cmd_buildid_list(char **argv)
{
	struct replay_options input = {0};
	bool only_hit = false, kernel = false;
	const struct option table[] = {
		INPUT_OPTIONS(&input.input),
		OPTION_FLAG('H', "with-hits", &only_hit, "list only files that have samples"),
		OPTION_FLAG('k', "kernel", &kernel, "show the running kernel's build-id"),
		OPTION_FLAG('v', "verbose", &input.verbose, "say more"),
		OPTIONS_END,
	};

	options_parse(&(struct command_line){"perf buildid-list [<options>]", table, OPERANDS_NONE}, argv);

	AUTO_OUTPUT output = {0};
	AUTO_ELF_FILE *file = input.input.path ? elf_file_open(input.input.path) : NULL;

	if (kernel)
		return exit_status_of(add_single(&output, running_kernel_build_id(), "the running kernel"));
	if (file)
		return exit_status_of(add_single(&output, file->build_id, file->path));

	AUTO_REPLAY *replay = replay_open(&input);

	if (!replay)
		return EXIT_FAILURE;
	build_ids_text_add(&output.text, replay, only_hit);
	return exit_status_of(reader_finish(replay->reader));
}
