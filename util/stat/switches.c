#include "stat/switches.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "event/proc.h"

void switches_begin(struct switches *switches, struct counts *counts, const struct workload *workload)
{
	const struct stat_options *options = counts->options;

	if (options->interval_ms || options->delay_ms || options->no_inherit || switches->incomplete)
		return;
	vec_each (event, &counts->events) {
		if (event->access == ACCESS_DENIED &&
		    stat_event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES)) {
			event->access = ACCESS_BY_RUSAGE;
			switches->wanted = true;
		}
	}
	if (switches->wanted) {
		prctl(PR_SET_CHILD_SUBREAPER, 1);
		switches->before = thread_switches(workload->pid);
	}
}

void switches_collect_orphans(struct switches *switches, const struct workload *workload)
{
	while (switches->wanted) {
		siginfo_t child = {0};

		if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) || child.si_pid == workload->pid)
			return;
		/* Once the command is gone, any child is one too many. */
		switches->incomplete |= child.si_pid || workload->ended;
		if (!child.si_pid)
			return;
		waitpid(child.si_pid, NULL, 0);
	}
}

void switches_end(struct switches *switches, struct counts *counts, const struct workload *workload, u64 elapsed)
{
	if (!switches->wanted)
		return;
	switches_collect_orphans(switches, workload);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	switches->incomplete |= !workload->ended;
	vec_each (event, &counts->events) {
		if (event->access == ACCESS_BY_RUSAGE && switches->incomplete)
			event->access = ACCESS_DENIED;
		else if (event->access == ACCESS_BY_RUSAGE)
			count_add(count_of(counts, event, 0),
				  (struct reading){workload->switches - switches->before, elapsed, elapsed});
	}
}
