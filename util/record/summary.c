#include "record/summary.h"

#include "base/clock.h"
#include "base/error.h"
#include "symbol/jit-code.h"
#include "symbol/running-kernel.h"

#define LINE(format) "[ perf record: " format " ]"

static void print_totals(const struct summary *summary)
{
	const struct cpu_time *cpu = &summary->cpu_time;
	AUTO_FREE char *files = string_format("in %" PRIu64 " files", summary->files);
	AUTO_BUFFER packing = {0};

	if (summary->unpacked_size)
		buffer_add_format(&packing, ", compressed (original %.3f MB, ratio is %.3f)",
				  (double)summary->unpacked_size / MIB,
				  (double)summary->unpacked_size / (double)summary->size);
	notice(LINE("Captured and wrote %.3f MB %s (%" PRIu64 " samples)%s"), (double)summary->size / MIB,
	       summary->files > 1 ? files : summary->path, summary->samples, buffer_string(&packing));
	notice(LINE("%.3f s wall, %.3f s CPU (%.3f user, %.3f kernel), %" PRIu64 " samples lost"),
	       in_seconds(summary->wall_time), in_seconds(cpu->user + cpu->kernel), in_seconds(cpu->user),
	       in_seconds(cpu->kernel), summary->lost);
}

static void print_stacks(const struct summary *summary)
{
	static const char *const causes[STACK_OUTCOMES] = {
		[STACK_HOLE] = "crossed a stack page that was not in memory",
		[STACK_NO_RULES] = "met code with no unwind tables or frame pointer",
		[STACK_UNKNOWN_CODE] = "met code from an unknown file",
	};
	const u64 *stacks = summary->stacks;
	AUTO_BUFFER cut = {0};
	u64 total = 0;

	for (int outcome = 0; outcome < STACK_OUTCOMES; outcome++) {
		total += stacks[outcome];
		if (outcome == STACK_WHOLE || !stacks[outcome])
			continue;
		buffer_add_format(&cut, "%s%" PRIu64 " ", cut.size ? ", " : "; of those [truncated], ",
				  stacks[outcome]);
		if (outcome == STACK_TOO_DEEP)
			buffer_add_format(&cut, "went deeper than the %" PRIu64 " bytes that were copied",
					  summary->sampling->stack_size);
		else
			buffer_add_string(&cut, causes[outcome]);
	}
	/* Rounded down, so that 100% means all. */
	if (total)
		notice(LINE("%" PRIu64 ".%" PRIu64 "%% of the stacks%s are whole%s"), stacks[STACK_WHOLE] * 100 / total,
		       stacks[STACK_WHOLE] * 1000 / total % 10, summary->sampling->off_cpu ? " on the CPU" : "",
		       buffer_string(&cut));
	if (summary->lowered_to_fit)
		notice(LINE("ring memory is short, so this sampled at %" PRIu64 " Hz, with %" PRIu64
			    " bytes of stack; %s"),
		       summary->sampling->frequency, summary->sampling->stack_size,
		       summary->sampling->ring_size ? "use a larger -m" :
						      "for more, run 'sudo sysctl kernel.perf_event_mlock_kb=8708'");
}

static void print_waits(const struct summary *summary)
{
	const struct wait_totals *waits = &summary->waits;
	u64 total = waits->blocked + waits->preempted;

	notice(LINE("%.3f s off the CPU (%.3f blocked, %.3f preempted)"), in_seconds(total), in_seconds(waits->blocked),
	       in_seconds(waits->preempted));
	if (waits->stacks_denied)
		notice(LINE("kernel.perf_event_paranoid is %" PRId64
			    ", so waits are counted by thread and only long ones have stacks: %.3f s has "
			    "none; for all, run 'sudo sysctl kernel.perf_event_paranoid=1'"),
		       kernel_paranoia(), in_seconds(waits->dropped));
	else if (waits->dropped > total / 1000)
		notice(LINE("%.3f s of that is counted without a stack, as those did not fit in their ring; use a "
			    "larger -m"),
		       in_seconds(waits->dropped));
	if (waits->unread > total / 1000)
		notice(LINE("%.3f s of that has no stack: the wait began before sampling did, and either ended at once "
			    "or is of a thread that you may not ptrace"),
		       in_seconds(waits->unread));
	if (waits->truncated > total / 1000)
		notice(LINE("%.3f s of that has a [truncated] stack; if it is deep, copy more with --call-graph "
			    "dwarf,65528"),
		       in_seconds(waits->truncated));
}

static void print_kernel_denial(const struct summary *summary)
{
	AUTO_FREE char *amount = string_format("%.3f s of ", in_seconds(summary->cpu_time.kernel));

	notice(LINE("%skernel time was not sampled, nor any event there, as kernel.perf_event_paranoid is %" PRId64
		    "; to allow it, run 'sudo sysctl kernel.perf_event_paranoid=1'"),
	       summary->cpu_time.kernel >= NS_PER_MS ? amount : "", kernel_paranoia());
}

static bool mostly_waited(const struct summary *summary)
{
	return summary->follows_tasks && !summary->sampling->has_tracepoints && summary->wall_time > 200 * NS_PER_MS &&
	       summary->cpu_time.user + summary->cpu_time.kernel < summary->wall_time / 3;
}

void summary_print(const struct summary *summary)
{
	print_totals(summary);
	print_stacks(summary);
	if (summary->sampling->off_cpu)
		print_waits(summary);
	else if (mostly_waited(summary))
		notice(LINE("most of that time has no samples, as it was spent blocked or waiting for a CPU; to see "
			    "where, record with --off-cpu"));
	if (summary->lost)
		notice(LINE("%.1f%% of the samples did not fit in the ring buffers; use a larger -m or a lower rate%s"),
		       percent_of(summary->lost, summary->lost + summary->samples),
		       summary->sampling->copies_stacks ? ", or copy less stack with --call-graph dwarf,4096" : "");
	if (summary->lost_tracking)
		notice(LINE("%" PRIu64 " records of mappings and tasks were lost, so some samples may be misnamed"),
		       summary->lost_tracking);
	if (summary->throttles)
		notice(LINE("the kernel held sampling back %" PRIu64
			    " times (kernel.perf_event_max_sample_rate); use a lower rate"),
		       summary->throttles);
	if (summary->unnamed_code)
		notice(LINE("%s ran generated code that has no names; %s"), summary->unnamed_code->command,
		       jit_code_advice(summary->unnamed_code));
	if (summary->jit_problem)
		notice(LINE("%s"), summary->jit_problem);
	if (summary->kernel_hidden && !summary->kernel_denied) {
		AUTO_FREE char *cure = kernel_addresses_cure();

		notice(LINE("the kernel hides its addresses, so its functions cannot be named; for names, run %s and "
			    "record again"),
		       cure);
	}
	if (summary->kernel_denied)
		print_kernel_denial(summary);
}
