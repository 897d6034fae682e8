#include "stat/counters.h"

#include "base/error.h"
#include "base/text.h"
#include "event/opening.h"
#include "event/refusal.h"

#include <sys/ioctl.h>

enum { SPARE_DESCRIPTORS = 16 };

static int refuse(const struct counters *counters, const struct stat_event *event, const struct place *place)
{
	const struct target *target = counters->target;
	size_t places = target->system_wide ? target->cpus.count : target->tasks.count;

	return explain_refused_event(&(struct refused_event){
		.name = event->name,
		.attr = &event->attr,
		.tid = place_thread(place),
		.cause = errno,
		.descriptors_needed = SPARE_DESCRIPTORS + places * counters->counts->events.count,
		.highest_paranoia = place_thread(place) < 0 ? 0 : 2,
		.counting = true,
	});
}

static bool is_unsupported(int cause)
{
	return cause == ENOENT || cause == EINVAL || cause == EOPNOTSUPP || cause == ENODEV || cause == ENXIO;
}

/* Leaves `access` untried after a failure that is not the event's own. */
static int open_first(struct counts *counts, struct stat_event *event, const struct place *place)
{
	bool wanted_kernel = !event->attr.exclude_kernel;
	struct perf_event_attr attr = event->attr;
	int fd = open_settling(event->spec, &attr, place);
	bool lost_kernel = wanted_kernel && attr.exclude_kernel;

	if (fd < 0 && errno == ESRCH)
		return -1;
	event->attr = attr;
	if (fd >= 0 && lost_kernel)
		stat_event_lose_kernel(event, &counts->rows.arena);
	else if (fd >= 0)
		event->access = ACCESS_FULL;
	else if (lost_kernel && errno == EINVAL && attr.type >= PERF_TYPE_MAX)
		event->access = ACCESS_DENIED; /* a PMU that cannot tell user space from the kernel */
	else if (is_unsupported(errno))
		event->access = ACCESS_UNSUPPORTED;
	return fd;
}

/* The first event that opens becomes the place's group leader. */
static int open_event(struct counters *counters, struct stat_event *event, struct place *place, u32 row)
{
	const struct stat_options *options = counters->counts->options;
	struct count *count = count_of(counters->counts, event, row);
	bool first = event->access == ACCESS_UNTRIED, leads = place->group_fd < 0, of_thread = place_thread(place) >= 0;

	count->counters += !counters->reopened_cpu;
	if (event->access == ACCESS_UNSUPPORTED || event->access == ACCESS_DENIED || event->access == ACCESS_BY_RUSAGE)
		return 0;
	event->attr.disabled = leads;
	event->attr.inherit = of_thread && !options->no_inherit;
	event->attr.enable_on_exec = leads && of_thread && !counters->target->attached && !options->delay_ms;

	int fd = first ? open_first(counters->counts, event, place) : open_at(&event->attr, place);

	if (fd < 0 && first && event->access != ACCESS_UNTRIED)
		return leads || !opens_alone(event->spec, event->spec->attr, *place) ?
			       0 :
			       explain_crowded_group(event->name);
	if (fd < 0 && counters->reopened_cpu)
		return -1;
	if (fd < 0)
		return errno == ESRCH ? 0 : refuse(counters, event, place);
	vec_push(&counters->open, {fd, leads, event->attr.enable_on_exec, count, place->cpu});
	if (leads)
		place->group_fd = fd;
	return apply_filter(fd, event->spec);
}

static int open_group_at(struct counters *counters, struct stat_event *leader, struct place place, u32 row)
{
	for (u32 i = 0; i < leader->spec->group_size; i++)
		if (open_event(counters, &leader[i], &place, row))
			return -1;
	return 0;
}

static int open_on_cpus(struct counters *counters, struct stat_event *leader)
{
	const struct event_spec *spec = leader->spec;
	AUTO_CLOSE int cgroup = spec->cgroup ? cgroup_open(spec->cgroup) : -1;

	if (spec->cgroup && cgroup < 0)
		return -1;
	vec_each (cpu, &counters->target->cpus) {
		struct place place = {cgroup, *cpu, -1, spec->cgroup ? PERF_FLAG_PID_CGROUP : 0};

		if (counters->reopened_cpu && *counters->reopened_cpu != *cpu)
			continue;
		if ((!spec->cpus || int_vec_has(spec->cpus, *cpu)) &&
		    open_group_at(counters, leader, place, counters->counts->rows.of_cpu.at[*cpu]))
			return -1;
	}
	return 0;
}

static int open_group(struct counters *counters, struct stat_event *leader)
{
	const struct target *target = counters->target;

	if (leader->attr.type == TYPE_OWN_TIME) {
		count_of(counters->counts, leader, 0)->counters = 1;
		return 0;
	}
	if (leader->spec->whole_machine && counters->counts->options->split == SPLIT_THREAD)
		return error("event %s counts for the whole machine, so it cannot go with --per-thread", leader->name);
	if (target->system_wide || leader->spec->whole_machine)
		return open_on_cpus(counters, leader);
	for (size_t i = 0; i < target->tasks.count; i++)
		if (open_group_at(counters, leader, (struct place){target->tasks.at[i].tid, -1, -1},
				  counters->counts->rows.of_task.at[i]))
			return -1;
	return 0;
}

int counters_open(struct counters *counters, struct counts *counts, const struct target *target)
{
	*counters = (struct counters){counts, target};
	getrlimit(RLIMIT_NOFILE, &counters->usual_descriptors);
	raise_soft_limit(RLIMIT_NOFILE);
	vec_each (event, &counts->events)
		for (size_t row = 0; row < counts->rows.labels.count; row++)
			count_of(counts, event, row)->counters = 0;
	vec_each (event, &counts->events)
		if (event->spec->group_size && open_group(counters, event))
			return -1;
	return 0;
}

void counters_take_cpu(struct counters *counters, int cpu)
{
	const struct target *target = counters->target;
	bool counted = int_vec_has(&target->cpus, cpu);

	if (!counted && !target->every_cpu)
		return;
	vec_each (counter, &counters->open) {
		counter->replaced |= counter->cpu == cpu;
		if (counter->replaced)
			ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
	}
	counters->reopened_cpu = &cpu;
	vec_each (event, &counters->counts->events)
		if (counted && event->spec->group_size && event->attr.type != TYPE_OWN_TIME)
			counted = open_on_cpus(counters, event) == 0;
	counters->reopened_cpu = NULL;
	if (counted)
		warning("CPU %d came back online; up to a quarter of a second of its counts is missing", cpu);
	else
		warning("CPU %d came online, but is not counted; run this again now that it is there", cpu);
}

void counters_close(struct counters *counters)
{
	vec_each (counter, &counters->open)
		close(counter->fd);
	vec_release(&counters->open);
	if (counters->counts)
		setrlimit(RLIMIT_NOFILE, &counters->usual_descriptors);
}

void counters_start(const struct counters *counters)
{
	vec_each (counter, &counters->open)
		if (counter->leads && !counter->starts_at_exec && !counter->replaced)
			ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void counters_stop(const struct counters *counters)
{
	vec_each (counter, &counters->open)
		if (counter->leads)
			ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void counters_read(struct counters *counters)
{
	vec_each (counter, &counters->open) {
		struct reading now, last = counter->last;

		/* A pinned event that lost its counter reads as empty. */
		if (read(counter->fd, &now, sizeof(now)) != sizeof(now))
			continue;
		count_add(counter->count, (struct reading){now.value - last.value, now.enabled - last.enabled,
							   now.running - last.running});
		counter->last = now;
	}

	size_t kept = 0;

	vec_each (counter, &counters->open)
		if (counter->replaced)
			close(counter->fd);
		else
			counters->open.at[kept++] = *counter;
	counters->open.count = kept;
}
