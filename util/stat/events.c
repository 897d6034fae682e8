#include "stat/events.h"

#include "base/error.h"
#include "base/text.h"
#include "event/opening.h"

static const char *const own_times[OWN_TIMES] = {"duration_time", "user_time", "system_time"};

static const char *const details[] = {
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

static enum own_time own_time_named(const char *name)
{
	enum own_time time = 0;

	while (time < OWN_TIMES && !string_equal(name, own_times[time]))
		time++;
	return time;
}

static int parse_pending(struct event_list *list, struct buffer *pending)
{
	int result = pending->size ? event_list_parse(list, buffer_string(pending)) : 0;

	pending->size = 0;
	return result;
}

int stat_add_events(const struct option *option, const char *argument, bool negated)
{
	struct event_list *list = option->value;
	size_t first = list->specs.count;
	AUTO_VEC string_vec items = {0};
	AUTO_BUFFER pending = {0};

	if (!negated)
		split_list(&list->arena, argument, &items);
	if (!items.count)
		return event_list_add_option(option, argument, negated);
	/* The others go to the parser as they were written, since a PMU's terms have commas too. */
	vec_each (item, &items) {
		enum own_time time = own_time_named(*item);

		if (time == OWN_TIMES)
			buffer_add_format(&pending, "%s%s", pending.size ? "," : "", *item);
		else if (parse_pending(list, &pending))
			return -1;
		else
			vec_push(&list->specs,
				 {*item, {.type = TYPE_OWN_TIME, .config = time}, .group_size = 1, .unit = "ns"});
	}
	if (parse_pending(list, &pending))
		return -1;
	list->last_added = first;
	return 0;
}

static int add_unnamed(struct stat_options *options, bool system_wide)
{
	struct event_list *list = &options->events;

	if (!list->specs.count && !options->no_events &&
	    (event_list_parse(list, system_wide ? "cpu-clock" : "task-clock") ||
	     event_list_parse(list, "context-switches,cpu-migrations,page-faults,cycles,stalled-cycles-frontend,"
				    "stalled-cycles-backend,instructions,branches,branch-misses")))
		return -1;
	for (size_t i = 0; i < MIN(options->detail, ARRAY_SIZE(details)); i++)
		if (event_list_parse(list, details[i]))
			return -1;
	return event_list_settle_cgroups(list);
}

int stat_events_choose(struct stat_options *options, bool system_wide, stat_event_vec *events)
{
	size_t named = options->events.specs.count;

	if (add_unnamed(options, system_wide))
		return -1;
	if (!named && options->events.with_cgroup && options->events.with_cgroup < options->events.specs.count)
		return error("-G names one cgroup for the default events; for several, give each its own -e");
	vec_each (spec, &options->events.specs) {
		if (spec->attr.type == TYPE_OWN_TIME && spec->attr.config != TIME_ELAPSED && options->split)
			return error(
				"%s is known only as a total, so it cannot be shown by CPU or thread; use task-clock",
				spec->name);

		struct stat_event event = {spec, spec->name, spec->attr};

		event.attr.size = ATTR_WRITTEN_SIZE;
		event.attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		if (options->all_user || options->all_kernel) {
			event.attr.exclude_kernel = options->all_user;
			event.attr.exclude_user = options->all_kernel;
		}
		event.optional = events->count >= named &&
				 (stat_event_is(&event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND) ||
				  stat_event_is(&event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND));
		vec_push(events, event);
	}
	return 0;
}

void stat_event_lose_kernel(struct stat_event *event, struct arena *arena)
{
	/* The clocks run in the kernel whatever is excluded, and system calls are traced as part of user space. */
	if (attr_is_clock(&event->attr) || starts_with(event->name, "syscalls:")) {
		event->access = ACCESS_FULL;
	} else if (event->attr.type == PERF_TYPE_TRACEPOINT) {
		event->access = ACCESS_IF_IN_USER;
	} else if (attr_happens_in_kernel(&event->attr)) {
		event->access = ACCESS_DENIED;
	} else {
		AUTO_FREE char *name = user_only_name(event->name);

		event->access = ACCESS_USER_ONLY;
		event->name = arena_strdup(arena, name);
	}
}
