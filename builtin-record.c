#include "builtin.h"

#include "base/text.h"
#include "data/writer.h"
#include "probe/temporary.h"
#include "record/recorder.h"

static int set_delay(const struct option *option, const char *argument, bool negated)
{
	bool until_enabled = !negated && string_equal(argument, "-1");
	u64 delay = 0;

	if (!negated && !until_enabled && !parse_u64(argument, 0, &delay))
		return option_error(option, "takes a number of milliseconds, or -1; not '%s'", argument);
	*(s64 *)option->value = until_enabled ? -1 : (s64)MIN(delay, UINT32_MAX);
	return 0;
}

/* Samples that are taken by frequency cannot be weighed without their periods, so there is no opposite. */
static int ask_for_periods(const struct option *option, const char *argument, bool negated)
{
	return (negated ? option_accept : option_set_flag)(option, argument, negated);
}

int cmd_record(char **argv)
{
	struct record_options options = {.output = "perf.data", .sampling.clock = CLOCK_MONOTONIC, .command = argv};
	struct sampling *sampling = &options.sampling;
	struct temporary_probes probes = {&options.events};
	bool quiet = false, chatty = false;
	const struct option table[] = {
		SAMPLING_OPTIONS(&options),
		PROBE_OPTION(&probes),
		{0, "exclude-perf", ARGUMENT_NONE, NULL, "leave out perf's own hits of the tracepoints before this",
		 event_list_exclude_perf, &options.events},
		OPTION_CALLBACK('G', "cgroup", &options.events, "name[,name...]",
				"sample the events before this in these cgroups only", event_list_add_cgroups),
		OPTION_CHOICE('i', "no-inherit", &sampling->no_inherit, "leave out new threads and child processes"),
		OPTION_FLAG(0, "all-user", &sampling->all_user, "sample user space only"),
		OPTION_FLAG(0, "all-kernel", &sampling->all_kernel, "sample the kernel only"),
		OPTION_FLAG(0, "no-unwind", &options.no_unwind, "write the raw stack copies instead of call chains"),
		OPTION_FLAG(0, "user-callchains", &sampling->user_chains, "take only the user's part of call chains"),
		OPTION_FLAG(0, "kernel-callchains", &sampling->kernel_chains, "take only the kernel's part"),
		{'b', "branch-any", ARGUMENT_NONE, NULL, "record the last branches taken", sampling_set_branches,
		 sampling},
		OPTION_CALLBACK('j', "branch-filter", sampling, "kind[,kind...]",
				"record the last branches of these kinds", sampling_set_branches),
		OPTION_FLAG('d', "data", &sampling->data_addresses, "record data addresses"),
		OPTION_FLAG(0, "sample-cpu", &sampling->sample_cpu, "record each sample's CPU"),
		OPTION_FLAG('R', "raw-samples", &sampling->raw, "record every event's raw data, and the CPU"),
		{'P', "period", ARGUMENT_NONE, NULL, "record each sample's period, even with -c", ask_for_periods,
		 &sampling->periods},
		OPTION_FLAG(0, "switch-events", &sampling->switches, "record context switches"),
		OPTION_ACCEPTED('T', "timestamp", "record each sample's time (always on)"),
		OPTION_CALLBACK('k', "clockid", sampling, "clock", "the clock for those times (monotonic)",
				sampling_set_clock),
		OPTION_FLAG(0, "off-cpu", &sampling->off_cpu, "also record each wait, with its stack and its length"),
		OPTION_CALLBACK('D', "delay", &options.delay_ms, "ms",
				"wait this long before sampling; -1 waits for --control", set_delay),
		OPTION_STRING(0, "control", &options.control, "fifo:in[,ack]|fd:in[,ack]",
			      "take enable, disable, snapshot and stop from there"),
		{0, "switch-output", ARGUMENT_ATTACHED, "signal|size|time",
		 "start another file on SIGUSR2, or at this size or age", rotation_set_trigger, &options.rotation},
		OPTION_NUMBER(0, "switch-max-files", &options.rotation.most_files, "n",
			      "keep only the latest n of those files"),
		OPTION_FLAG(0, "timestamp-filename", &options.rotation.timestamped, "add the time to the file's name"),
		OPTION_FLAG(0, "overwrite", &options.overwrite,
			    "keep the latest samples in memory, and write them on SIGUSR2 and at the end"),
		OPTION_ACCEPTED(0, "tail-synthesize",
				"describe the processes that a file's samples are of (always on)"),
		OPTION_STRING('o', "output", &options.output, "file",
			      "the recording (perf.data); - streams to standard output"),
		COMPRESSION_OPTION(&options.compression_level),
		OPTION_FLAG(0, "no-symbols", &options.no_symbols,
			    "do not put the sampled functions' names in the recording"),
		OPTION_FLAG('N', "no-buildid-cache", &options.no_cache,
			    "do not keep copies of the sampled files in ~/.debug"),
		OPTION_FLAG('B', "no-buildid", &sampling->no_build_ids, "do not identify the sampled files at all"),
		OPTION_FLAG(0, "buildid-all", &options.all_build_ids, "list and cache files that have no samples too"),
		OPTION_ACCEPTED(0, "buildid-mmap", "put build-ids in mapping records (always on)"),
		OPTION_FLAG(0, "no-bpf-event", &sampling->no_bpf, "do not track BPF programs"),
		OPTION_FLAG('q', "quiet", &quiet, "print errors only"),
		OPTION_FLAG('v', "verbose", &chatty, "say more"),
		OPTIONS_END,
	};
	AUTO_VEC VEC(char *) arguments = {0};

	do
		vec_push(&arguments, argv[arguments.count]);
	while (*vec_last(&arguments));
	options.arguments = arguments.at;
	options_parse(&(struct command_line){"perf record [<options>] [--] [<command> [<arguments>]]", table,
					     OPERANDS_COMMAND},
		      argv);
	options.output = options.output ?: "perf.data";
	options.target.all_cpus |= event_list_has_cgroups(&options.events) && !options.target.cpus;
	messages_set_verbosity(verbosity_from(quiet, chatty));

	int status = record_run(&options);

	temporary_probes_release(&probes);
	event_list_release(&options.events);
	return status;
}
