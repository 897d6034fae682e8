#include "builtin.h"

#include "base/text.h"
#include "probe/temporary.h"
#include "stat/events.h"
#include "stat/runner.h"

static int add_detail(const struct option *option, UNUSED const char *argument, bool negated)
{
	unsigned *detail = option->value;

	*detail = negated ? 0 : *detail + 1;
	return 0;
}

static int set_split(const struct option *option, UNUSED const char *argument, bool negated)
{
	*(enum split *)option->value = negated				 ? SPLIT_NONE :
				       option->letter == 'A'		 ? SPLIT_CPU :
				       ends_with(option->name, "core")	 ? SPLIT_CORE :
				       ends_with(option->name, "socket") ? SPLIT_SOCKET :
									   SPLIT_THREAD;
	return 0;
}

static const char *first_conflict(const struct stat_options *options)
{
	const struct target_options *target = &options->target;
	const char *command = options->command[0];
	bool attached = target->pids || target->tids, on_cpus = target->all_cpus || target->cpus;
	const struct {
		bool holds;
		const char *message;
	} conflicts[] = {
		{command && (string_equal(command, "record") || string_equal(command, "report")),
		 "perf stat has no 'record' or 'report'; keep counts with -o and -x or -j, or give a program's path"},
		{attached && on_cpus, "-a, -C and -G count on whole CPUs, so they cannot go with -p or -t"},
		{options->split == SPLIT_THREAD && !attached, "--per-thread needs -p or -t"},
		{options->split == SPLIT_THREAD && options->runs != 1, "--per-thread cannot go with -r"},
		{options->split && options->split != SPLIT_THREAD && !on_cpus && (attached || command),
		 "-A, --per-core and --per-socket need -a or -C"},
		{options->all_user && options->all_kernel, "--all-user cannot go with --all-kernel"},
		{options->no_events && (options->events.specs.count || options->detail), "-n cannot go with -e or -d"},
		{options->runs != 1 && !command && !options->timeout_ms, "-r needs a command to repeat, or --timeout"},
		{options->runs != 1 && options->interval_ms, "-r cannot go with -I"},
		{options->table && (options->runs < 2 || !stat_is_for_people(options)),
		 "--table needs -r with 2 runs or more, and cannot go with -x or -j"},
		{options->interval_count && !options->interval_ms, "--interval-count needs -I"},
		{options->json && options->separator, "-j cannot go with -x"},
		{options->separator && !*options->separator, "-x needs a separator, as in -x,"},
		{options->big_numbers == CHOICE_YES && !stat_is_for_people(options), "-B cannot go with -x or -j"},
		{options->output && options->output_fd != STDERR_FILENO, "-o cannot go with --log-fd"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(conflicts); i++)
		if (conflicts[i].holds)
			return conflicts[i].message;
	return NULL;
}

int cmd_stat(char **argv)
{
	struct stat_options options = {.command = argv, .runs = 1, .output_fd = STDERR_FILENO};
	struct temporary_probes probes = {&options.events};
	const struct option table[] = {
		OPTION_CALLBACK('e', "event", &options.events, "event[,event...]", "what to count; see 'perf list'",
				stat_add_events),
		OPTION_CALLBACK(0, "filter", &options.events, "filter",
				"count only these hits of the tracepoints before this", event_list_set_filter),
		PROBE_OPTION(&probes),
		{'d', "detailed", ARGUMENT_NONE, NULL, "add cache events; up to three times", add_detail,
		 &options.detail},
		OPTION_FLAG('n', "null", &options.no_events, "count nothing, and only take the time"),
		OPTION_FLAG(0, "all-user", &options.all_user, "count in user space only"),
		OPTION_FLAG(0, "all-kernel", &options.all_kernel, "count in the kernel only"),
		OPTION_FLAG(0, "no-scale", &options.no_scale,
			    "do not make up for the time that an event had no counter"),
		OPTION_STRING('p', "pid", &options.target.pids, "pid[,pid...]", "count these running processes"),
		OPTION_STRING('t', "tid", &options.target.tids, "tid[,tid...]", "count these running threads"),
		OPTION_FLAG('a', "all-cpus", &options.target.all_cpus, "count everything on all CPUs"),
		OPTION_STRING('C', "cpu", &options.target.cpus, "cpus", "count everything on these CPUs"),
		OPTION_CALLBACK('G', "cgroup", &options.events, "name[,name...]",
				"count the events before this in these cgroups only", event_list_add_cgroups),
		OPTION_FLAG('i', "no-inherit", &options.no_inherit, "leave out new threads and child processes"),
		{'A', "no-aggr", ARGUMENT_NONE, NULL, "show each CPU's counts", set_split, &options.split},
		{0, "per-core", ARGUMENT_NONE, NULL, "show each core's counts", set_split, &options.split},
		{0, "per-socket", ARGUMENT_NONE, NULL, "show each socket's counts", set_split, &options.split},
		{0, "per-thread", ARGUMENT_NONE, NULL, "show each thread's counts", set_split, &options.split},
		OPTION_NUMBER('r', "repeat", &options.runs, "n", "show the mean and spread of n runs; 0 runs for ever"),
		OPTION_FLAG(0, "table", &options.table, "with -r, show each run's time"),
		OPTION_STRING(0, "pre", &options.before, "command", "a shell command to run before each run"),
		OPTION_STRING(0, "post", &options.after, "command", "a shell command to run after each run"),
		OPTION_FLAG('S', "sync", &options.syncs, "write out the disks' caches before each run"),
		OPTION_NUMBER('I', "interval-print", &options.interval_ms, "ms", "print the counts of each interval"),
		OPTION_NUMBER(0, "interval-count", &options.interval_count, "n", "stop after n intervals"),
		OPTION_FLAG(0, "summary", &options.summary, "after the intervals, print their totals"),
		OPTION_NUMBER('D', "delay", &options.delay_ms, "ms", "wait this long before counting"),
		OPTION_NUMBER(0, "timeout", &options.timeout_ms, "ms", "stop after counting this long"),
		OPTION_STRING('x', "field-separator", &options.separator, "separator", "print fields for a program"),
		OPTION_FLAG('j', "json-output", &options.json, "print a JSON object for each count"),
		OPTION_CHOICE('B', "big-num", &options.big_numbers, "group digits as the locale does (default)"),
		OPTION_STRING('o', "output", &options.output, "file", "print to this file, not to standard error"),
		OPTION_FLAG(0, "append", &options.append, "add to that file"),
		OPTION_NUMBER(0, "log-fd", &options.output_fd, "fd", "print to this descriptor"),
		OPTION_FLAG('v', "verbose", &options.verbose,
			    "show each raw count, with its enabled and running times"),
		OPTIONS_END,
	};

	options_parse(
		&(struct command_line){"perf stat [<options>] [--] [<command> [<arguments>]]", table, OPERANDS_COMMAND},
		argv);
	options.target.all_cpus |= event_list_has_cgroups(&options.events);
	if (options.separator && string_equal(options.separator, "\\t"))
		options.separator = "\t";
	if (options.output && string_equal(options.output, "-"))
		options.output = NULL;

	const char *conflict = first_conflict(&options);
	int status = conflict ? EXIT_USAGE : stat_run(&options);

	if (conflict)
		error("%s", conflict);
	temporary_probes_release(&probes);
	event_list_release(&options.events);
	return status;
}
