#include "event/usable-events.h"

#include "base/error.h"
#include "base/text.h"
#include "event/opening.h"

int choose_default_event(struct event_list *list, const struct sampling *sampling)
{
	/* Running time and waiting time only add up in one unit. */
	bool cycles = !sampling->off_cpu && can_sample_cycles(sampling->clock);

	return event_list_parse(list, cycles ? "cycles:P" : "cpu-clock");
}

static bool lacks_cycles(void)
{
	return !can_sample_cycles(CLOCK_MONOTONIC) &&
	       (errno == ENOENT || errno == ENODEV || errno == ENXIO || errno == EOPNOTSUPP);
}

void replace_absent_cycles(struct event_list *list, const struct sampling *sampling)
{
	/* No clock records branches, so that is refused under the name that the user gave. */
	if (sampling->branch_kinds || sampling->call_graph == CALL_GRAPH_RECORDED_CALLS)
		return;
	vec_each (spec, &list->specs) {
		struct perf_event_attr *attr = &spec->attr;

		if (attr->type != PERF_TYPE_HARDWARE || attr->config != PERF_COUNT_HW_CPU_CYCLES || !lacks_cycles())
			continue;

		const char *name = attr->exclude_user == attr->exclude_kernel ? "cpu-clock" :
				   attr->exclude_user			      ? "cpu-clock:k" :
										"cpu-clock:u";

		warning("this machine has no counter that can sample %s, like many virtual ones; sampling %s instead, "
			"which counts nanoseconds",
			spec->name, name);
		spec->name = name;
		spec->most_precise = false;
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		attr->precise_ip = 0;
	}
}

void drop_absent_events(struct event_list *list, const int_vec *cpus)
{
	size_t kept = 0;

	vec_each (spec, &list->specs) {
		bool present = !spec->cpus;

		vec_each (cpu, cpus)
			present = present || int_vec_has(spec->cpus, *cpu);
		if (present)
			list->specs.at[kept++] = *spec;
	}
	list->specs.count = kept;
}
