#include "event/event-list.h"

#include "base/error.h"
#include "base/text.h"
#include "data/event-names.h"
#include "event/tracepoints.h"

#define MODIFIERS "ukhIGHpPSDe"

typedef VEC(struct event_spec) spec_vec;

static void apply_levels(struct event_spec *spec, const char *modifiers)
{
	struct perf_event_attr *attr = &spec->attr;

	spec->chose_levels = strpbrk(modifiers, "ukh");
	if (spec->chose_levels) {
		attr->exclude_user = !strchr(modifiers, 'u');
		attr->exclude_kernel = !strchr(modifiers, 'k');
		attr->exclude_hv = !strchr(modifiers, 'h');
	}
	spec->chose_guests = strpbrk(modifiers, "GH");
	attr->exclude_guest = !strchr(modifiers, 'G');
	attr->exclude_host = spec->chose_guests && !strchr(modifiers, 'H');
}

static int apply_modifiers(struct event_spec *spec, const char *modifiers)
{
	size_t known = strspn(modifiers, MODIFIERS);
	unsigned precision = 0;

	if (modifiers[known])
		return error("event '%s' has no modifier '%c'; the modifiers are " MODIFIERS, spec->name,
			     modifiers[known]);
	for (const char *letter = modifiers; *letter; letter++)
		precision += *letter == 'p';
	if (precision > 3)
		return error("event '%s' asks for more precision than there is; 'ppp' is the most", spec->name);
	apply_levels(spec, modifiers);
	spec->most_precise = strchr(modifiers, 'P');
	spec->reads_group = strchr(modifiers, 'S');
	spec->attr.precise_ip = (spec->most_precise ? 3 : precision) & 3;
	spec->attr.exclude_idle = strchr(modifiers, 'I') != NULL;
	spec->attr.pinned = strchr(modifiers, 'D') != NULL;
	spec->attr.exclusive = strchr(modifiers, 'e') != NULL;
	return 0;
}

static int unknown_event(const char *text, const char *suggestion)
{
	if (suggestion)
		return error("there is no event '%s'; did you mean '%s'?", text, suggestion);
	return error("there is no event '%s'; 'perf list' shows those of this machine", text);
}

static int add_event(struct event_list *list, struct event_spec spec, const char *modifiers, spec_vec *group)
{
	if (*modifiers)
		spec.name = arena_format(&list->arena, "%s:%s", spec.name, modifiers);
	if (apply_modifiers(&spec, modifiers))
		return -1;
	vec_push(group, spec);
	return 0;
}

static const char *nearest_tracepoint(struct arena *arena, const char *name)
{
	AUTO_VEC string_vec names = {0};
	const char *nearest = NULL;
	size_t least = 4;

	tracepoint_names(arena, "*", "*", &names);
	vec_each (known, &names) {
		size_t distance =
			string_equal(strchr(*known, ':'), strchr(name, ':')) ? 0 : edit_distance(name, *known);

		if (distance < least) {
			least = distance;
			nearest = *known;
		}
	}
	return nearest;
}

static int add_tracepoints(struct event_list *list, const char *systems, const char *events, const char *modifiers,
			   spec_vec *group)
{
	const char *pattern = arena_format(&list->arena, "%s:%s", systems, events);
	AUTO_VEC string_vec names = {0};

	if (!tracefs_folder_needed())
		return -1;
	tracepoint_names(&list->arena, systems, events, &names);
	vec_each (name, &names) {
		AUTO_FREE char *id = tracepoint_file(*name, "id");
		struct event_spec spec = {.name = *name, .attr.type = PERF_TYPE_TRACEPOINT};

		if (!id)
			return error_errno("cannot read the id of the tracepoint '%s' without sudo", *name);
		spec.attr.config = strtoull(id, NULL, 10);
		if (add_event(list, spec, modifiers, group))
			return -1;
	}
	return names.count ? 0 : unknown_event(pattern, nearest_tracepoint(&list->arena, pattern));
}

static int parse_event(struct event_list *list, const char *text, const char *group_modifiers, spec_vec *group)
{
	char *rest = arena_strdup(&list->arena, text);
	struct event_spec spec = {.name = strsep(&rest, ":")};
	bool generic = event_name_to_attr(spec.name, &spec.attr);
	const char *events = !generic && rest && rest[strspn(rest, MODIFIERS)] ? strsep(&rest, ":") : NULL;
	const char *modifiers = arena_format(&list->arena, "%s%s", rest ? rest : "", group_modifiers);

	if (events)
		return add_tracepoints(list, spec.name, events, modifiers, group);
	return generic ? add_event(list, spec, modifiers, group) :
			 unknown_event(spec.name, event_name_suggestion(spec.name));
}

static bool counts_on_cores(const struct event_spec *spec)
{
	return spec->attr.type == PERF_TYPE_HARDWARE || spec->attr.type == PERF_TYPE_HW_CACHE ||
	       spec->attr.type == PERF_TYPE_RAW;
}

static void bind_to_pmu(struct event_list *list, struct event_spec *spec, const struct core_pmu *pmu)
{
	int base = (int)strcspn(spec->name, ":");

	spec->cpus = &pmu->cpus;
	if (!counts_on_cores(spec))
		return;
	if (spec->attr.type == PERF_TYPE_RAW)
		spec->attr.type = pmu->type;
	else
		spec->attr.config |= (u64)pmu->type << 32;
	spec->name = arena_format(&list->arena, "%s/%.*s/%s", pmu->name, base, spec->name,
				  spec->name + base + !!spec->name[base]);
}

/* A group cannot span PMUs, so each kind of core gets the whole group. */
static void add_group(struct event_list *list, const spec_vec *group)
{
	bool on_cores = false;

	vec_each (spec, group)
		on_cores |= counts_on_cores(spec);
	if (on_cores && !list->knows_pmus) {
		hybrid_pmus(&list->hybrid);
		list->knows_pmus = true;
	}
	if (!on_cores || !list->hybrid.count) {
		vec_append(&list->specs, group->at, group->count);
		return;
	}
	vec_each (pmu, &list->hybrid) {
		vec_each (spec, group) {
			vec_push(&list->specs, *spec);
			bind_to_pmu(list, vec_last(&list->specs), pmu);
		}
	}
}

/* EVENT, or [NAME]{EVENT,...}[:MODIFIERS] */
static int parse_item(struct event_list *list, const char *text)
{
	const char *open = strchr(text, '{'), *close = strchr(text, '}'), *modifiers = "";
	AUTO_VEC string_vec members = {0};
	AUTO_VEC spec_vec group = {0};

	if (!open && !close) {
		vec_push(&members, text);
	} else if (open && close > open && (!close[1] || close[1] == ':') && !strchr(open + 1, '{')) {
		split_list(&list->arena, arena_copy(&list->arena, open + 1, (size_t)(close - open - 1)), &members);
		modifiers = close + 1 + (close[1] == ':');
	}
	vec_each (member, &members)
		if (parse_event(list, *member, modifiers, &group))
			return -1;
	if (!group.count)
		return error("cannot make sense of the event group '%s'; write it as {event,event} or {event,event}:u",
			     text);
	if (!open && group.count > 1) {
		vec_each (spec, &group)
			spec->group_size = 1;
		add_group(list, &group);
		return 0;
	}
	group.at[0].group_size = (u32)group.count;
	group.at[0].group_name = open > text ? arena_copy(&list->arena, text, (size_t)(open - text)) : NULL;
	/* The kernel allows these on a leader only. */
	for (size_t i = 1; i < group.count; i++)
		group.at[i].attr.pinned = group.at[i].attr.exclusive = false;
	add_group(list, &group);
	return 0;
}

int event_list_parse(struct event_list *list, const char *text)
{
	AUTO_VEC string_vec items = {0};

	list->last_added = list->specs.count;
	split_list(&list->arena, text, &items);
	vec_each (item, &items)
		if (parse_item(list, *item))
			return -1;
	return items.count ? 0 : error("-e needs the name of an event, such as cycles or cpu-clock");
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

void event_list_release(struct event_list *list)
{
	vec_release(&list->specs);
	core_pmus_release(&list->hybrid);
	arena_release(&list->arena);
}

int event_list_add_option(const struct option *option, const char *argument, bool negated)
{
	return negated ? option_accept(option, argument, negated) : event_list_parse(option->value, argument);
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
