#include "record/summary.h"

#include "base/error.h"
#include "base/file.h"
#include "event/refusal.h"

#define LINE(format) "[ perf record: " format " ]"

static double seconds(u64 nanoseconds)
{
	return (double)nanoseconds / (double)NS_PER_SECOND;
}

static void print_totals(const struct summary *summary)
{
	const struct cpu_time *cpu = &summary->cpu_time;
	AUTO_BUFFER packing = {0};
	AUTO_BUFFER times = {0};

	if (summary->unpacked_size)
		buffer_add_format(&packing, ", compressed (original %.3f MB, ratio is %.3f)",
				  (double)summary->unpacked_size / MIB,
				  (double)summary->unpacked_size / (double)summary->size);
	notice(LINE("Captured and wrote %.3f MB %s (%" PRIu64 " samples)%s"), (double)summary->size / MIB,
	       summary->path, summary->samples, buffer_string(&packing));
	if (summary->knows_cpu_time)
		buffer_add_format(&times, ", %.3f s CPU (%.3f user, %.3f kernel)", seconds(cpu->user + cpu->kernel),
				  seconds(cpu->user), seconds(cpu->kernel));
	notice(LINE("%.3f s wall%s, %" PRIu64 " samples lost"), seconds(summary->wall_time), buffer_string(&times),
	       summary->lost);
}

void summary_print(const struct summary *summary)
{
	print_totals(summary);
	if (summary->lost)
		notice(LINE("%.1f%% of the samples did not fit in the ring buffers; use a larger -m or a lower rate"),
		       percent_of(summary->lost, summary->lost + summary->samples));
	if (summary->lost_tracking)
		notice(LINE("%" PRIu64 " records of mappings and tasks were lost, so some samples may be misnamed"),
		       summary->lost_tracking);
	if (summary->throttles)
		notice(LINE("the kernel held sampling back %" PRIu64
			    " times (kernel.perf_event_max_sample_rate); use a lower rate"),
		       summary->throttles);
	if (summary->kernel_denied) {
		AUTO_FREE char *amount = summary->knows_cpu_time ?
						 string_format("%.3f s of ", seconds(summary->cpu_time.kernel)) :
						 string_copy("");

		notice(LINE("%skernel time was not sampled, as kernel.perf_event_paranoid is %" PRId64
			    "; to allow it, run "
			    "'sudo sysctl kernel.perf_event_paranoid=1'"),
		       amount, read_number(PARANOID_PATH, 2));
	}
}
