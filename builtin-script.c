#include "builtin.h"

#include "ui/dump-text.h"
#include "ui/header-text.h"
#include "ui/script-text.h"

int cmd_script(char **argv)
{
	struct replay_options input = {0};
	struct script_options options = {0};
	bool header = false, header_only = false, dump = false;
	const struct option table[] = {
		REPLAY_OPTIONS(&input, 0),
		SYMBOLS_OPTION(&input),
		OPTION_CALLBACK('F', "fields", &options.fields, "field[,field...]",
				"the fields to print; +field adds and -field removes", field_choices_set),
		OPTION_FLAG(0, "ns", &options.nanoseconds, "show times in nanoseconds"),
		OPTION_FLAG(0, "reltime", &options.since_first, "show times from the first line"),
		OPTION_FLAG(0, "deltatime", &options.since_previous, "show times from the line before"),
		OPTION_FLAG('G', "hide-call-graph", &options.hide_chains, "leave out call chains"),
		OPTION_NUMBER(0, "max-stack", &options.max_stack, "n", "show only the innermost n frames"),
		OPTION_FLAG(0, "no-inline", &options.hide_inlined, "do not show inlined functions in call chains"),
		OPTION_FLAG(0, "full-source-path", &options.full_paths, "show source files with their whole paths"),
		OPTION_ACCEPTED(0, "no-itrace", "do not decode instruction traces"),
		OPTION_FLAG(0, "show-task-events", &options.show_tasks, "also show forks, exits and renames"),
		OPTION_FLAG(0, "show-mmap-events", &options.show_mappings, "also show mappings"),
		OPTION_FLAG(0, "show-switch-events", &options.show_switches, "also show context switches"),
		OPTION_FLAG(0, "show-lost-events", &options.show_lost, "also show where samples were lost"),
		OPTION_FLAG(0, "show-round-events", &options.show_rounds, "also show the recorder's rounds"),
		OPTION_FLAG(0, "show-namespace-events", &options.show_namespaces, "also show namespaces"),
		OPTION_FLAG(0, "show-bpf-events", &options.show_bpf, "also show BPF programs"),
		OPTION_FLAG(0, "show-cgroup-events", &options.show_cgroups, "also show new cgroups"),
		OPTION_FLAG(0, "show-text-poke-events", &options.show_text_pokes, "also show changes to kernel code"),
		OPTION_FLAG(0, "header", &header, "describe the recording first"),
		OPTION_FLAG(0, "header-only", &header_only, "only describe the recording"),
		OPTION_FLAG('D', "dump-raw-trace", &dump, "show every record, byte by byte"),
		OPTIONS_END,
	};

	options_parse(&(struct command_line){"perf script [<options>]", table, OPERANDS_NONE}, argv);
	if (options.since_first && options.since_previous) {
		error("--reltime cannot go with --deltatime; choose one");
		return EXIT_USAGE;
	}

	AUTO_REPLAY *replay = replay_open(&input);

	if (!replay)
		return EXIT_FAILURE;

	AUTO_OUTPUT output = {.progress = &replay->progress};

	if (header || header_only)
		header_text_add(&output.text, replay->reader);
	if (!header_only && dump)
		dump_text_print(&output, replay, true);
	else if (!header_only && script_text_print(&output, replay, &options))
		return EXIT_FAILURE;
	output_finish(&output);
	return exit_status_of(replay_finish(replay));
}
