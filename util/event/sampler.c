#include "event/sampler.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "event/opening.h"
#include "event/refusal.h"
#include "event/tracepoints.h"
#include "event/usable-events.h"

#include <sys/ioctl.h>

#define TRACKING_RING_SIZE (512 * KIB)
#define SWITCH_RING_SIZE (2 * MIB)
#define WAIT_STACK_RING_SIZE (16 * MIB)

enum { SPARE_DESCRIPTORS = 64 };

static int refuse(const struct sampler *sampler, const char *name, const struct perf_event_attr *attr, pid_t tid)
{
	if (sampler->reopened_cpu)
		return -1;
	return explain_refused_event(&(struct refused_event){name, attr, tid, errno, sampler->descriptors_needed,
							     sampler->sampling.highest_paranoia});
}

/* Gives up the newest feature that the attr still asks for. */
static bool drop_newest_feature(struct perf_event_attr *attr)
{
	if (attr->read_format & FORMAT_LOST)
		attr->read_format &= ~FORMAT_LOST; /* Linux 6.0 */
	else if (attr->build_id)
		attr->build_id = false; /* 5.12 */
	else if (attr->ksymbol)
		attr->ksymbol = attr->bpf_event = false; /* 5.1 */
	else
		return false;
	return true;
}

/* The lines are "monotonic SECONDS NANOSECONDS" and the like. No namespace shifts the other clocks. */
static u64 time_namespace_shift(clockid_t clock)
{
	const char *name = clock == CLOCK_BOOTTIME ? "boottime" : "monotonic";
	AUTO_BUFFER offsets = {0};
	char *line =
		buffer_add_file(&offsets, "/proc/self/timens_offsets") ? NULL : strstr(buffer_string(&offsets), name);

	if (!line || clock == CLOCK_REALTIME || clock == CLOCK_TAI)
		return 0;

	u64 seconds = (u64)strtoll(line + strlen(name), &line, 10);

	return seconds * NS_PER_SECOND + strtoull(line, NULL, 10);
}

u64 sampler_now(const struct sampler *sampler)
{
	return clock_ns(sampler->sampling.clock) - sampler->clock_shift;
}

int sampler_init(struct sampler *sampler, const struct sampling *sampling, struct recording *recording)
{
	struct perf_event_attr *attr = &sampler->tracking;

	*sampler = (struct sampler){*sampling, recording, .tracking = silent_event(sampling->clock),
				    .descriptors_needed = SPARE_DESCRIPTORS};
	sampler->clock_shift = time_namespace_shift(sampling->clock);
	raise_soft_limit(RLIMIT_NOFILE);
	raise_soft_limit(RLIMIT_MEMLOCK);
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = attr->sample_id_all = true;
	attr->mmap_data = sampling->data_addresses;
	attr->build_id = !sampling->no_build_ids;
	attr->ksymbol = attr->bpf_event = !sampling->no_bpf;
	attr->read_format = PERF_FORMAT_ID | FORMAT_LOST;

	AUTO_CLOSE int fd = -1;

	while ((fd = perf_event_open(attr, 0, -1, -1, 0)) < 0)
		if (errno != EINVAL || !drop_newest_feature(attr))
			return refuse(sampler, "dummy", attr, 0);
	return 0;
}

static void want_rings_for_waits(struct sampler *sampler)
{
	struct perf_event_attr in_kernel = silent_event(sampler->sampling.clock);
	size_t chosen = sampler->sampling.ring_size, size = WAIT_STACK_RING_SIZE;

	while (size > MIB && size * sampler->target->cpus.count > 256 * MIB)
		size /= 2;
	in_kernel.exclude_kernel = false;
	sampler->rings[RINGS_SWITCHES].size = SWITCH_RING_SIZE;
	if (can_open(&in_kernel, 0, -1))
		sampler->rings[RINGS_WAIT_STACKS] = (struct ring_set){.size = chosen ? chosen : size, .fixed = chosen};
}

static int fit_rings(struct sampler *sampler, size_t events)
{
	struct sampling *sampling = &sampler->sampling;
	struct ring_set *sets = sampler->rings;
	size_t cpus = sampler->target->cpus.count;

	sets[RINGS_TRACKING].size = TRACKING_RING_SIZE;
	sets[RINGS_SAMPLES] =
		(struct ring_set){.size = sampling_wanted_ring(sampling, events, cpus), .fixed = sampling->ring_size};
	if (sampling->off_cpu)
		want_rings_for_waits(sampler);
	if (ring_sets_open(sets, sampler->target, sampling->clock))
		return errno == EPERM || errno == ENOMEM ?
			       explain_refused_rings(ring_sets_size(sets), cpus, sampling->ring_size) :
			       refuse(sampler, "dummy", &sampler->tracking, 0);
	sampler->lowered_to_fit = sampling_fit_to_ring(sampling, events, sets[RINGS_SAMPLES].size);
	verbose("rings of %zu KiB for samples and %zu KiB for mappings on each CPU", sets[RINGS_SAMPLES].size / KIB,
		sets[RINGS_TRACKING].size / KIB);
	return 0;
}

/* Takes over `fd`. */
static int add_counter(struct sampler *sampler, int fd, struct event *event, const struct ring *ring)
{
	u64 id;

	vec_push(&sampler->counters, {fd, ring->cpu, event});
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) || ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return error_errno("cannot connect an event to the ring buffer of CPU %d", ring->cpu);
	/*
	 * The recorder gives every record its event's first id, because a stream has no room for one per thread and
	 * CPU. Only counter values need their own.
	 */
	if (event && (!event->ids.count || event->attr.sample_type & PERF_SAMPLE_READ))
		recording_add_id(sampler->recording, event, id);
	else
		table_get(&sampler->recording->events_by_id, id)->event =
			event ? event : sampler->recording->events.at[0];
	return 0;
}

static int open_first(struct sampler *sampler, const struct event_spec *spec, struct event *event,
		      const struct place *place)
{
	bool wanted_kernel = !event->attr.exclude_kernel;
	int fd = open_settling(spec, &event->attr, place), cause = errno;

	if (wanted_kernel && event->attr.exclude_kernel) {
		AUTO_FREE char *name = user_only_name(event->name);

		sampler->kernel_denied = true;
		recording_name_event(sampler->recording, event, name);
	}
	errno = cause;
	return fd;
}

/* Threads exit at any moment, and a user's processes may include some that they may not inspect. */
static bool may_pass_over(const struct sampler *sampler)
{
	return errno == ESRCH || (sampler->target->optional && is_denial(errno));
}

static int open_group_at(struct sampler *sampler, const struct event_spec *specs, struct event **events,
			 struct place place, const struct ring *ring)
{
	for (u32 i = 0; i < specs->group_size; i++) {
		int fd = events[i]->ids.count ? open_at(&events[i]->attr, &place) :
						open_first(sampler, &specs[i], events[i], &place);

		if (fd < 0 && i && errno == EINVAL && opens_alone(&specs[i], events[i]->attr, place))
			return explain_crowded_group(specs[i].name);
		if (fd < 0)
			return may_pass_over(sampler) ?
				       0 :
				       refuse(sampler, specs[i].name, &events[i]->attr, place_thread(&place));
		if (add_counter(sampler, fd, events[i], ring) || apply_filter(fd, &specs[i]))
			return -1;
		if (i == 0)
			place.group_fd = fd;
	}
	return 0;
}

static size_t place_count(const struct target *target)
{
	return target->system_wide ? 1 : target->tasks.count;
}

static bool is_being_opened(const struct sampler *sampler, const struct ring *ring)
{
	return !sampler->reopened_cpu || *sampler->reopened_cpu == ring->cpu;
}

static int open_samplers_on(struct sampler *sampler, const struct event_list *list, pid_t task)
{
	vec_each (leader, &list->specs) {
		AUTO_CLOSE int cgroup = leader->group_size && leader->cgroup ? cgroup_open(leader->cgroup) : -1;
		struct event **events = &sampler->recording->events.at[leader - list->specs.at];

		if (leader->group_size && leader->cgroup && cgroup < 0)
			return -1;
		vec_each (ring, &sampler->rings[RINGS_SAMPLES].rings) {
			struct place place = {cgroup < 0 ? task : cgroup, ring->cpu, -1,
					      cgroup < 0 ? 0 : PERF_FLAG_PID_CGROUP};

			if (is_being_opened(sampler, ring) && (!leader->cpus || int_vec_has(leader->cpus, ring->cpu)) &&
			    open_group_at(sampler, leader, events, place, ring))
				return -1;
		}
	}
	return 0;
}

/* Opens an event that the user did not name, as part of `event`; or with NULL, as a tracker. */
static int open_on_rings(struct sampler *sampler, const struct perf_event_attr *attr, pid_t task, struct event *event,
			 enum ring_role role)
{
	vec_each (ring, &sampler->rings[role].rings) {
		if (!is_being_opened(sampler, ring))
			continue;

		int fd = perf_event_open(attr, task, ring->cpu, -1, 0);

		if (fd < 0)
			return may_pass_over(sampler) ? 0 : refuse(sampler, event ? event->name : "dummy", attr, task);
		if (add_counter(sampler, fd, event, ring))
			return -1;
		vec_last(&sampler->counters)->takes_wait_stacks = role == RINGS_WAIT_STACKS;
		if (task > 0 && !event && ring == sampler->rings[role].rings.at)
			vec_push(&sampler->watched, fd);
	}
	return 0;
}

/* Switches are too precious to share a ring with the stacks, so they come from an event of their own. */
static int open_waits_on(struct sampler *sampler, pid_t task)
{
	struct perf_event_attr switches = silent_event(sampler->sampling.clock);
	const struct perf_event_attr *stacks = &sampler->waits->attr;

	switches.sample_id_all = switches.context_switch = true;
	switches.sample_type = sampler->tracking.sample_type;
	switches.read_format = stacks->read_format;
	switches.inherit = stacks->inherit;
	switches.enable_on_exec = stacks->enable_on_exec;
	/* In this order, because they are enabled so: no switch is to come without its stack. */
	if (open_on_rings(sampler, stacks, task, sampler->waits, RINGS_WAIT_STACKS))
		return -1;
	return open_on_rings(sampler, &switches, task, sampler->waits, RINGS_SWITCHES);
}

static int open_all_on(struct sampler *sampler, const struct event_list *events, const struct perf_event_attr *tracking,
		       struct task task)
{
	size_t watched = sampler->watched.count;

	if (open_on_rings(sampler, tracking, task.tid, NULL, RINGS_TRACKING) ||
	    open_samplers_on(sampler, events, task.tid) || (sampler->waits && open_waits_on(sampler, task.tid)))
		return -1;
	if (sampler->watched.count > watched)
		vec_push(&sampler->reached, task);
	return 0;
}

/* A thread's events hear only of the BPF programs that it loads itself, so listen on every CPU if that is allowed. */
static int track_kernel_symbols_everywhere(struct sampler *sampler, struct perf_event_attr *per_task)
{
	struct perf_event_attr attr = silent_event(sampler->sampling.clock);

	attr.disabled = false;
	attr.sample_id_all = attr.ksymbol = attr.bpf_event = true;
	attr.sample_type = per_task->sample_type;
	attr.read_format = per_task->read_format;
	if (!per_task->ksymbol || sampler->target->system_wide || !can_open(&attr, -1, sampler->target->cpus.at[0]))
		return 0;
	per_task->ksymbol = per_task->bpf_event = false;
	return open_on_rings(sampler, &attr, -1, NULL, RINGS_TRACKING);
}

static size_t events_per_cpu(const struct event_list *list, int cpu)
{
	size_t count = 0;

	vec_each (spec, &list->specs)
		count += !spec->cpus || int_vec_has(spec->cpus, cpu);
	return MAX(count, 1);
}

bool sampler_starts_at_exec(const struct sampler *sampler)
{
	return !sampler->target->system_wide && !sampler->target->attached;
}

static struct event *add_event(struct sampler *sampler, struct perf_event_attr *attr, const char *name, bool leads)
{
	const struct perf_event_attr *tracking = &sampler->tracking;

	attr->sample_type |= tracking->sample_type;
	attr->read_format |= tracking->read_format;
	attr->inherit = tracking->inherit;
	attr->disabled = leads;
	attr->enable_on_exec = leads && tracking->enable_on_exec && !sampler->sampling.delayed;

	struct event *event = recording_add_event(sampler->recording, attr, sizeof(*attr));

	recording_name_event(sampler->recording, event, name);
	return event;
}

static void add_events(struct sampler *sampler, const struct event_list *list)
{
	const struct sampling *sampling = &sampler->sampling;
	const struct target *target = sampler->target;
	struct perf_event_attr attr, *tracking = &sampler->tracking;
	struct event *leader = NULL;

	tracking->inherit = !target->system_wide &&
			    (sampling->no_inherit ? sampling->no_inherit == CHOICE_NO : target->whole_processes);
	tracking->enable_on_exec = sampler_starts_at_exec(sampler);
	tracking->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | (sampling->sample_cpu ? PERF_SAMPLE_CPU : 0) |
				(list->specs.count > 1 || sampling->off_cpu ? PERF_SAMPLE_IDENTIFIER : 0);
	vec_each (spec, &list->specs) {
		sampling_fill_attr(sampling, spec, &attr);
		attr.context_switch = sampling->switches && !sampling->off_cpu && !leader;

		struct event *event = add_event(sampler, &attr, spec->name, spec->group_size);

		event->leader = leader = spec->group_size ? event : leader;
		event->group_size = MAX(spec->group_size, 1);
		event->group_name = spec->group_name;
	}
	if (sampling->off_cpu) {
		sampling_fill_wait_attr(sampling, sampler->rings[RINGS_WAIT_STACKS].size, &attr);
		attr.exclude_kernel = !sampler->rings[RINGS_WAIT_STACKS].size;
		sampler->waits = add_event(sampler, &attr, WAITS_EVENT_NAME, true);
	}
}

/* Other readers look at the first event to learn which records to expect. */
static void claim_tracking(struct perf_event_attr *attr, const struct perf_event_attr *tracking)
{
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
	attr->mmap_data = tracking->mmap_data;
	attr->build_id = tracking->build_id;
	attr->ksymbol = tracking->ksymbol;
	attr->bpf_event = tracking->bpf_event;
}

int sampler_open(struct sampler *sampler, struct target *target, struct event_list *events)
{
	sampler->target = target;
	sampler->sampling.sample_cpu |= target->system_wide || target->cpus.count < target->online_cpus.count;
	if (!events->specs.count && choose_default_event(events, &sampler->sampling))
		return -1;
	replace_absent_cycles(events, &sampler->sampling);
	if (event_list_settle_cgroups(events))
		return -1;
	if (sampler->sampling.off_cpu && (events->with_cgroup || target->cpus.count < target->online_cpus.count))
		return error("--off-cpu must see a thread wherever it runs, so it cannot go with -C or -G");
	if (sampling_take_events(&sampler->sampling, events))
		return -1;
	drop_absent_events(events, &target->cpus);
	if (!events->specs.count)
		return error("none of the events exists on the CPUs that -C names");
	sampler->descriptors_needed +=
		target->online_cpus.count *
		(1 + RING_ROLES + place_count(target) * (events->specs.count + (sampler->sampling.off_cpu ? 3 : 1)));
	if (fit_rings(sampler, events_per_cpu(events, target->cpus.at[0])))
		return -1;
	add_events(sampler, events);

	struct perf_event_attr per_task = sampler->tracking;

	if (track_kernel_symbols_everywhere(sampler, &per_task))
		return -1;
	for (size_t i = 0; i < place_count(target); i++)
		if (open_all_on(sampler, events, &per_task,
				target->system_wide ? (struct task){-1, -1} : target->tasks.at[i]))
			return -1;
	vec_each (event, &sampler->recording->events)
		if (!(*event)->ids.count)
			return error(target->optional ?
					     "none of that user's processes may be sampled; run perf with sudo" :
					     "the threads to be sampled have exited");
	sampler->first_as_opened = sampler->recording->events.at[0]->attr;
	claim_tracking(&sampler->recording->events.at[0]->attr, &sampler->tracking);
	return tracepoints_describe(sampler->recording);
}

static void close_counters_on(struct sampler *sampler, int cpu)
{
	size_t kept = 0;

	vec_each (counter, &sampler->counters)
		if (counter->cpu == cpu)
			close(counter->fd);
		else
			sampler->counters.at[kept++] = *counter;
	sampler->counters.count = kept;
}

bool sampler_take_cpu(struct sampler *sampler, const struct event_list *events, int cpu)
{
	const struct target *target = sampler->target;
	struct perf_event_attr *first = &sampler->recording->events.at[0]->attr;

	/* A task's events are still there, but new ones would not reach the children that it has by now. */
	if (!target->system_wide)
		return !target->every_cpu || int_vec_has(&target->cpus, cpu);
	/* Counter values go by id, and the file lists its ids at the start. */
	vec_each (event, &sampler->recording->events)
		if ((*event)->attr.sample_type & PERF_SAMPLE_READ)
			return false;
	close_counters_on(sampler, cpu);
	sampler->reopened_cpu = &cpu;
	*first = sampler->first_as_opened;

	bool failed = ring_sets_add_cpu(sampler->rings, target, cpu, sampler->sampling.clock) ||
		      open_all_on(sampler, events, &sampler->tracking, (struct task){-1, -1});

	claim_tracking(first, &sampler->tracking);
	sampler->reopened_cpu = NULL;
	return !failed;
}

void sampler_release(struct sampler *sampler)
{
	vec_each (counter, &sampler->counters)
		close(counter->fd);
	ring_sets_release(sampler->rings);
	vec_release(&sampler->reached);
	vec_release(&sampler->counters);
	vec_release(&sampler->watched);
}
