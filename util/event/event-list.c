#include "event/event-list.h"

#include "base/error.h"
#include "base/text.h"
#include "event/breakpoint.h"
#include "event/event-lookup.h"
#include "event/terms.h"

#include <ctype.h>
#include <sys/prctl.h>

typedef VEC(struct event_text) text_vec;

static const char *take(struct arena *arena, const char **at, const char *end)
{
	const char *taken = arena_copy(arena, *at, (size_t)(end - *at));

	*at = end;
	return taken;
}

static const char *take_until(struct arena *arena, const char **at, const char *stops)
{
	return take(arena, at, *at + strcspn(*at, stops));
}

/* HEAD[/TERMS/[[:]MODIFIERS]] */
static int take_event(struct arena *arena, const char **at, text_vec *events)
{
	const char *start = *at += strspn(*at, " "), *end = start + strcspn(start, "/,{} ");
	struct event_text text = {.modifiers = ""};

	/* The slash before a breakpoint's length opens no terms. */
	if (starts_with(start, BREAKPOINT_PREFIX) && *end == '/' && isdigit((u8)end[1]))
		end += 1 + strcspn(end + 1, "/,{} ");
	text.head = take(arena, at, end);
	if (**at == '/') {
		end = find_unquoted(++*at, '/');
		if (!*end)
			return error("the terms of event '%s' have no closing '/'; write it as pmu/term=value,.../",
				     start);
		text.terms = take(arena, at, end);
		*at += 1 + (end[1] == ':');
		text.modifiers = take_until(arena, at, ",{} ");
	}
	*at += strspn(*at, " ");
	if (*text.head || text.terms)
		vec_push(events, text);
	return 0;
}

/* EVENT,...}[:MODIFIERS] */
static int take_members(struct arena *arena, const char **at, text_vec *members)
{
	do {
		++*at;
		if (take_event(arena, at, members))
			return -1;
	} while (**at == ',');
	if (**at != '}') {
		members->count = 0;
		return 0;
	}
	if (*++*at != ':')
		return 0;
	++*at;

	const char *modifiers = take_until(arena, at, ",{}");

	vec_each (member, members)
		member->modifiers = arena_format(arena, "%s%s", member->modifiers, modifiers);
	return 0;
}

/* Adds, as one group, the events of the PMU that has these CPUs. Returns how many they are. */
static size_t add_part(struct event_list *list, const event_spec_vec *group, const int_vec *cpus, bool with_software)
{
	size_t leader = list->specs.count;

	vec_each (spec, group) {
		if (spec->cpus != cpus && (spec->cpus || !with_software))
			continue;
		vec_push(&list->specs, *spec);

		struct event_spec *added = vec_last(&list->specs);

		added->cpus = cpus;
		/* Only a leader has a name, and the kernel allows only it to be pinned or exclusive. */
		if (list->specs.at[leader].group_size++) {
			added->attr.pinned = added->attr.exclusive = false;
			added->group_name = NULL;
		}
	}
	return list->specs.count - leader;
}

/* A group cannot span PMUs, so each gets its own part. Software events go with each kind of core. */
static void add_group(struct event_list *list, const event_spec_vec *group, size_t members)
{
	bool on_cores = false, split = false;

	vec_each (spec, group)
		on_cores |= spec->cpus && !spec->whole_machine;
	vec_each (spec, group) {
		const struct event_spec *first = group->at;

		while (first->cpus != spec->cpus)
			first++;
		if (first == spec && (spec->cpus || !on_cores))
			split |= add_part(list, group, spec->cpus, !spec->whole_machine) < members;
	}
	if (split)
		warning("the group of '%s' spans PMUs, which the kernel does not allow; each PMU gets a group of its "
			"own",
			group->at[0].name);
}

/* EVENT, or [NAME]{EVENT,...}[:MODIFIERS] */
static int parse_item(struct event_list *list, const char **at, bool vendor_only)
{
	const char *start = *at;
	AUTO_VEC text_vec members = {0};
	AUTO_VEC event_spec_vec found = {0};

	if (take_event(&list->arena, at, &members))
		return -1;

	bool grouped = **at == '{' && !(members.count && members.at[0].terms);
	const char *group_name = grouped && members.count ? members.at[--members.count].head : NULL;

	if (grouped && take_members(&list->arena, at, &members))
		return -1;
	if ((**at && **at != ',') || (grouped && !members.count))
		return error(
			"cannot make sense of '%s'; separate events with commas, and write a group as {event,event} "
			"or {event,event}:u",
			start);
	vec_each (member, &members) {
		member->vendor_only = vendor_only;
		if (event_lookup(list, member, &found))
			return -1;
	}
	vec_each (spec, &found) {
		spec->group_size = !grouped;
		spec->group_name = group_name;
	}
	if (grouped && found.count)
		add_group(list, &found, members.count);
	else
		vec_append(&list->specs, found.at, found.count);
	return 0;
}

static int parse_list(struct event_list *list, const char *text, bool vendor_only)
{
	list->last_added = list->specs.count;
	do {
		if (parse_item(list, &text, vendor_only))
			return -1;
	} while (*text++);
	return list->specs.count > list->last_added ?
		       0 :
		       error("-e needs the name of an event, such as cycles or cpu-clock");
}

int event_list_parse(struct event_list *list, const char *text)
{
	return parse_list(list, text, false);
}

int event_list_set_cgroups(struct event_list *list, const char *names)
{
	char *rest = arena_strdup(&list->arena, names);
	bool one_for_all = !strchr(names, ',');

	while (rest && list->with_cgroup < list->specs.count) {
		const char *name = one_for_all ? rest : strsep(&rest, ",");

		list->specs.at[list->with_cgroup++].cgroup = *name ? name : NULL;
		if (one_for_all && list->with_cgroup == list->specs.count)
			rest = NULL;
	}
	return rest ? error("-G %s names more cgroups than there are events before it; give each its own -e", names) :
		      0;
}

int event_list_settle_cgroups(struct event_list *list)
{
	return list->early_cgroups ? event_list_set_cgroups(list, list->early_cgroups) : 0;
}

void event_list_release(struct event_list *list)
{
	vec_release(&list->specs);
	pmus_release(&list->pmus);
	arena_release(&list->arena);
}

int event_list_add_option(const struct option *option, const char *argument, bool negated)
{
	return negated ? option_accept(option, argument, negated) : event_list_parse(option->value, argument);
}

int event_list_add_vendor_option(const struct option *option, const char *argument, bool negated)
{
	return negated ? option_accept(option, argument, negated) : parse_list(option->value, argument, true);
}

int event_list_add_cgroups(const struct option *option, const char *argument, bool negated)
{
	struct event_list *list = option->value;

	if (negated)
		return option_accept(option, argument, negated);
	if (list->specs.count)
		return event_list_set_cgroups(list, argument);
	list->early_cgroups = argument;
	return 0;
}

int event_list_set_filter(const struct option *option, const char *argument, bool negated)
{
	struct event_list *list = option->value;
	bool applies = false;

	if (negated)
		return option_accept(option, argument, negated);
	for (size_t i = list->last_added; i < list->specs.count; i++) {
		struct event_spec *spec = &list->specs.at[i];

		if (spec->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		spec->filter =
			spec->filter ? arena_format(&list->arena, "(%s) && (%s)", spec->filter, argument) : argument;
		applies = true;
	}
	return applies ? 0 : option_error(option, "must follow an -e that names a tracepoint or a probe");
}

/* By name: common_pid would stand for one of our threads only, and for another process in a pid namespace. */
int event_list_exclude_perf(const struct option *option, UNUSED const char *argument, bool negated)
{
	struct event_list *list = option->value;
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	return event_list_set_filter(option, arena_format(&list->arena, "COMM != \"%s\"", name), negated);
}
