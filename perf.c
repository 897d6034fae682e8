#include "builtin.h"

#include "base/completion.h"
#include "base/text.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/prctl.h>

/* The pages are built in, so that help works wherever the binary is copied. */
#define PAGE(symbol, name) EMBED_TEXT(symbol, "Documentation/perf-" name ".md")

PAGE(diff_page, "diff");
PAGE(top_page, "top");
PAGE(annotate_page, "annotate");
PAGE(buildid_list_page, "buildid-list");
PAGE(archive_page, "archive");
PAGE(buildid_cache_page, "buildid-cache");
PAGE(export_page, "export");
PAGE(inject_page, "inject");
PAGE(evlist_page, "evlist");
PAGE(list_page, "list");
PAGE(probe_page, "probe");
PAGE(stat_page, "stat");
PAGE(help_page, "help");
PAGE(record_page, "record");
PAGE(report_page, "report");
PAGE(script_page, "script");
PAGE(version_page, "version");

const struct command commands[] = {
	{"record", cmd_record, "Sample a command, process or machine into perf.data", record_page},
	{"report", cmd_report, "Show where the samples of a recording fell", report_page},
	{"annotate", cmd_annotate, "Show a function's source and instructions, with their samples", annotate_page},
	{"top", cmd_top, "Show where the machine spends its time, live", top_page},
	{"stat", cmd_stat, "Count the events of a command, process or machine", stat_page},
	{"diff", cmd_diff, "Show what got faster or slower between two recordings", diff_page},
	{"script", cmd_script, "Print every sample of a recording", script_page},
	{"list", cmd_list, "List the events that this machine has", list_page},
	{"probe", cmd_probe, "Make an event of a function, a line or a marker", probe_page},
	{"export", cmd_export, "Write a recording as a page, a flame graph or a file that stands alone", export_page},
	{"inject", cmd_inject, "Add build-ids, names or call chains to a recording or stream", inject_page},
	{"archive", cmd_archive, "Pack or unpack the files that a recording needs", archive_page},
	{"buildid-cache", cmd_buildid_cache, "Manage the cache of sampled files", buildid_cache_page},
	{"evlist", cmd_evlist, "List the events of a recording", evlist_page},
	{"buildid-list", cmd_buildid_list, "List the build-ids of the files in a recording", buildid_list_page},
	{"help", cmd_help, "Show a command's manual", help_page},
	{"version", cmd_version, "Show the version", version_page},
	{0},
};

const struct command *command_named(const char *name)
{
	for (const struct command *command = commands; command->name; command++)
		if (string_equal(command->name, name))
			return command;
	return NULL;
}

#define FLAME_GRAPH_ADVICE "for a flame graph, run 'perf record -g', then 'perf export -o flame.html' or '-o flame.svg'"

/* What users of upstream, and readers of its tutorials, will type. */
static const struct absent_command {
	const char *name, *nearest;
} absent_commands[] = {
	{"flamegraph", FLAME_GRAPH_ADVICE},
	{"script flamegraph", FLAME_GRAPH_ADVICE},
	{"script record", FLAME_GRAPH_ADVICE},
	{"script report", FLAME_GRAPH_ADVICE},
	{"data", "'perf export' writes a recording in other formats"},
	{"trace", "the nearest is \"perf record -e 'syscalls:*'\", then 'perf script'"},
	{"sched", "the nearest is 'perf record --off-cpu', which shows where threads wait"},
	{"lock", "the nearest is 'perf record --off-cpu -g', which shows where threads wait"},
	{"mem", "the nearest is 'perf record -d', which records data addresses"},
	{"bench"},
	{"c2c"},
	{"check"},
	{"config"},
	{"daemon"},
	{"ftrace"},
	{"iostat"},
	{"kallsyms"},
	{"kmem"},
	{"kvm"},
	{"kwork"},
	{"test"},
	{"timechart"},
};

/* False, and silent, if it is none of those. */
static bool explain_absent_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(absent_commands); i++) {
		if (string_equal(absent_commands[i].name, name)) {
			error("this perf has no '%s' command; %s", name,
			      absent_commands[i].nearest ?: "it is upstream's, and 'perf help' lists ours");
			return true;
		}
	}
	return false;
}

int command_unknown(const char *name)
{
	AUTO_BUFFER similar = {0};

	if (explain_absent_command(name))
		return EXIT_FAILURE;
	for (const struct command *command = commands; command->name; command++)
		if ((*name && starts_with(command->name, name)) ||
		    edit_distance(name, command->name) <= 1 + strlen(name) / 5)
			buffer_add_format(&similar, "%s'%s'", similar.size ? " or " : "\nDid you mean ", command->name);
	error("'%s' is not a perf command; see 'perf help'.%s%s", name, buffer_string(&similar),
	      similar.size ? "?" : "");
	return EXIT_FAILURE;
}

static int run_external(char **argv)
{
	AUTO_FREE char *program = string_format("perf-%s", argv[0]);
	const char *name = argv[0];

	if (strchr(name, '/'))
		return command_unknown(name);
	argv[0] = program;
	execvp(program, argv);
	/* A folder on PATH that we may not search also gives EACCES. */
	if (errno == ENOENT || errno == EACCES || errno == ENAMETOOLONG)
		return command_unknown(name);
	error_errno("cannot run %s", program);
	return EXIT_FAILURE;
}

static int run_command(char **words)
{
	const struct command *command = command_named(words[0]);
	AUTO_FREE char *with_subcommand = string_format("%s %s", words[0], words[1] ?: "");

	if (!command)
		return run_external(words);
	return explain_absent_command(with_subcommand) ? EXIT_FAILURE : command->run(words);
}

static const char *const global_options[][2] = {
	{"--buildid-dir", "keep the cache of sampled files in this folder"},
	{"--help", "list the commands"},
	{"--no-pager", "do not page the output"},
	{"--version", "show the version"},
};

static _Noreturn void offer_global_words(bool options, bool described)
{
	size_t count = options ? ARRAY_SIZE(global_options) : ARRAY_SIZE(commands) - 1;

	if (described)
		completion_start_words();
	for (size_t i = 0; i < count; i++) {
		const char *word = options ? global_options[i][0] : commands[i].name;

		if (described)
			completion_offer(word, options ? global_options[i][1] : commands[i].summary);
		else
			printf("%s%c", word, i + 1 < count ? ' ' : '\n');
	}
	exit_after_printing();
}

/* `argv` is --complete and the words typed so far. Answers, or returns the words that make a command answer. */
static char **complete(char **argv)
{
	char *question = argv[0], **word = argv + 1;

	for (; word[1] && **word == '-'; word++) {
		if (string_equal(*word, "--buildid-dir") && !(++word)[1]) {
			completion_print_value("folder", *word, 0);
			exit_after_printing();
		}
	}
	if (!word[1])
		offer_global_words(**word == '-', true);
	if (string_equal(*word, "help") && *word[1] != '-')
		offer_global_words(false, true);
	if (!command_named(*word)) {
		completion_print_value("file", "", 0);
		exit_after_printing();
	}
	word[-1] = word[0];
	word[0] = question;
	return word - 1;
}

/* Options before the command reach it, and any external one, through the environment. Returns the command's words. */
static char **take_global_options(char **argv)
{
	static char help[] = "help", version[] = "version";
	static char *just_help[] = {help, NULL};

	for (; *argv && **argv == '-'; argv++) {
		if (string_equal(*argv, "--no-pager")) {
			setenv("PERF_PAGER", "cat", true);
		} else if (string_equal(*argv, "--buildid-dir") && argv[1]) {
			setenv("PERF_BUILDID_DIR", *++argv, true);
		} else if (string_equal(*argv, "--help") || string_equal(*argv, "-h")) {
			*argv-- = help;
		} else if (string_equal(*argv, "--version") || string_equal(*argv, "-v")) {
			*argv-- = version;
		} else if (string_equal(*argv, "--list-cmds") || string_equal(*argv, "--list-opts")) {
			offer_global_words(string_equal(*argv, "--list-opts"), false);
		} else if (string_equal(*argv, "--complete") && argv[1]) {
			return complete(argv);
		} else {
			error("perf has no option %s%s; see 'perf help'", *argv,
			      string_equal(*argv, "--buildid-dir") ? " without a folder" : "");
			exit(EXIT_USAGE);
		}
	}
	return *argv ? argv : just_help;
}

int main(UNUSED int argc, char **argv)
{
	/* With a standard stream closed, the next file opened would get our messages. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
			return EXIT_FAILURE;
	/* Blocks of records come and go all the time; giving them back would cost a page fault for every 4 KiB. */
	mallopt(M_MMAP_THRESHOLD, MIB);
	mallopt(M_TRIM_THRESHOLD, 64 * MIB);

	int status = run_command(take_global_options(argv[0] ? argv + 1 : argv));

	if (status < 0) {
		/* It is the workload's crash, not ours. */
		prctl(PR_SET_DUMPABLE, 0);
		die_of_signal(-status);
	}
	return status;
}
