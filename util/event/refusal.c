#include "event/refusal.h"

#include "base/error.h"
#include "base/file.h"
#include "event/opening.h"
#include "symbol/running-kernel.h"

#include <signal.h>
#include <sys/resource.h>
#include <time.h>

/* Even root is refused a few, such as those that sampling would itself set off. */
static bool can_count_tracepoint(const struct perf_event_attr *sampled)
{
	struct perf_event_attr attr = *sampled;

	attr.sample_period = attr.freq = 0;
	return can_open(&attr, 0, -1) && !geteuid();
}

static int explain_permission(const struct refused_event *refused)
{
	s64 paranoid = kernel_paranoia();
	int needed = MIN(refused->highest_paranoia, refused->attr->exclude_kernel ? 2 : 1);
	static const char *const kept[][3] = {{"sampling whole CPUs", "sampling the kernel", "profiling"},
					      {"counting on whole CPUs", "counting in the kernel", "counting"}};
	const char *what = needed < 0 ? "the fields of tracepoints" : kept[refused->counting][needed];

	if (geteuid() && refused->tid > 0 && kill(refused->tid, 0) && errno == EPERM)
		return error("process %d belongs to another user; run perf as that user, or with sudo", refused->tid);
	if (refused->attr->type == PERF_TYPE_TRACEPOINT && !refused->counting && can_count_tracepoint(refused->attr))
		return error("the kernel lets %s be counted, but not sampled; leave it out, or use perf stat",
			     refused->name);
	if (paranoid > needed)
		return error("kernel.perf_event_paranoid is %" PRId64 ", which keeps %s to root and CAP_PERFMON;\n"
			     "run perf with sudo, or allow it with 'sudo sysctl kernel.perf_event_paranoid=%d'%s",
			     paranoid, what, needed,
			     geteuid() ? "" : "\n(in a container, root also needs '--cap-add PERFMON')");
	if (refused->tid > 0 && geteuid())
		return error("process %d may not be inspected (it is set-uid, or has turned core dumps off); run perf "
			     "with sudo",
			     refused->tid);
	return error(
		"opening event %s is forbidden, though kernel.perf_event_paranoid allows it: seccomp or a security "
		"module is in the way;\nin a container, add '--cap-add PERFMON' or '--security-opt seccomp=unconfined'",
		refused->name);
}

static int explain_descriptors(const struct refused_event *refused)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	return error(
		"too many open files: this needs about %zu descriptors (one for each thread, CPU and event), but the "
		"hard limit is %ju;\nraise it as root with 'ulimit -n %zu', or choose fewer threads (-t) or whole CPUs "
		"(-a)",
		refused->descriptors_needed, (uintmax_t)limit.rlim_max, refused->descriptors_needed);
}

static int explain_unsupported(const struct refused_event *refused)
{
	const struct perf_event_attr *attr = refused->attr;

	if (attr->type == PERF_TYPE_BREAKPOINT)
		return error("the processor cannot watch %s; give a length of 1, 2, 4 or 8 at an address that is a "
			     "multiple of it, and on x86 rw rather than r",
			     refused->name);
	if (refused->counting)
		return error("event %s cannot be counted on every CPU or thread (%s); choose fewer with -C or -t",
			     refused->name, strerror(refused->cause));
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return error(
			"event %s cannot record branches on this machine: that takes a hardware event and a CPU with a "
			"branch recorder; leave out -b, -j and --call-graph lbr",
			refused->name);
	if (attr->type >= PERF_TYPE_MAX && !attr->precise_ip)
		return error("event %s cannot be sampled (%s); its PMU may only count: use perf stat", refused->name,
			     strerror(refused->cause));
	if (refused->cause != ENOENT && attr->precise_ip)
		return error("event %s cannot be sampled this precisely here; use fewer 'p' modifiers, or ':P'",
			     refused->name);
	return error("event %s cannot be sampled on this machine (%s); %s", refused->name, strerror(refused->cause),
		     attr->type == PERF_TYPE_SOFTWARE ?
			     "check its modifiers and its group" :
		     can_sample_cycles(CLOCK_MONOTONIC) ?
			     "check its modifiers, and see 'perf list' for this processor's events" :
			     "virtual machines often have no hardware counters: use -e cpu-clock");
}

int explain_crowded_group(const char *name)
{
	return error("event %s cannot be counted together with the rest of its group; make the group smaller, or leave "
		     "out the braces",
		     name);
}

int explain_refused_event(const struct refused_event *refused)
{
	switch (refused->cause) {
	case EACCES:
	case EPERM:
		return explain_permission(refused);
	case EMFILE:
		return explain_descriptors(refused);
	case ENOSYS:
		return error("this kernel has no perf events; use one built with CONFIG_PERF_EVENTS");
	case EBUSY:
		return error("event %s is in use by someone else; stop the other profiler", refused->name);
	case ENOSPC:
		return error("the processor has no register left for %s; watch fewer addresses at a time",
			     refused->name);
	case EOVERFLOW:
		return error("that many frames are not allowed; raise the limit with 'sudo sysctl "
			     "kernel.perf_event_max_stack=%d'",
			     refused->attr->sample_max_stack);
	case ENOENT:
	case ENODEV:
	case ENXIO:
	case EINVAL:
	case EOPNOTSUPP:
		return explain_unsupported(refused);
	default:
		return error("cannot open event %s: %s", refused->name, strerror(refused->cause));
	}
}

int explain_refused_rings(size_t bytes_per_cpu, size_t cpus, bool chosen_by_user)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return error(
		"cannot lock %zu KiB of ring buffers on each of %zu CPUs: kernel.perf_event_mlock_kb allows %" PRId64
		" KiB a CPU for all your recordings together, and 'ulimit -l' %ju KiB more;\n"
		"%s, or run 'sudo sysctl kernel.perf_event_mlock_kb=%zu'",
		bytes_per_cpu / KIB, cpus, read_number("/proc/sys/kernel/perf_event_mlock_kb", 0),
		(uintmax_t)limit.rlim_cur / KIB, chosen_by_user ? "use a smaller -m" : "stop another recording",
		MAX(2 * bytes_per_cpu / KIB, 2048));
}
