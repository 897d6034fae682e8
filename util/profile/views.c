#include "profile/views.h"

#include "base/text.h"
#include "data/event-names.h"

/* "cpu_core/cycles/u" gives "cycles/u". NULL unless the event is bound to one kind of core. */
static const char *name_without_core(const struct event *event)
{
	const char *slash = strchr(event->name, '/');
	bool generic = event->attr.type == PERF_TYPE_HARDWARE || event->attr.type == PERF_TYPE_HW_CACHE;
	bool on_core = starts_with(event->name, "cpu_") || starts_with(event->name, "armv") ||
		       (generic && event->attr.config >> 32);

	return slash && on_core ? slash + 1 : NULL;
}

/* The first event that is the same as this one but for its kind of core; often itself. */
static const struct event *first_alike(const struct recording *recording, const struct event *event)
{
	const char *name = name_without_core(event);

	for (u32 i = 0; name && i < event->index; i++) {
		const struct event *other = recording->events.at[i];
		const char *other_name = name_without_core(other);

		if (other_name && string_equal(name, other_name) && !string_equal(event->name, other->name))
			return other;
	}
	return event;
}

static const struct event *view_leader(const struct recording *recording, const struct event *event,
				       enum choice grouping)
{
	bool has_groups = false;

	vec_each (each, &recording->events)
		has_groups |= grouping == CHOICE_YES && (*each)->group_size > 1;
	if (grouping == CHOICE_YES && !has_groups)
		return recording->events.at[0];
	event = first_alike(recording, event);
	return grouping == CHOICE_NO ? event : first_alike(recording, event->leader);
}

static void add_member_name(struct buffer *title, const struct event *event, bool merged)
{
	const char *name = merged ? name_without_core(event) : event->name;
	size_t base = merged ? strcspn(name, "/") : strlen(name);

	buffer_add(title, name, base);
	if (name[base] && name[base + 1])
		buffer_add_format(title, "%s%s", memchr(name, ':', base) ? "" : ":", name + base + 1);
}

static const char *view_title(struct arena *arena, const struct recording *recording, const struct view *view,
			      const struct event *leader)
{
	bool braces = view->members > 1 && leader->group_size > 1;
	AUTO_BUFFER title = {0};
	int next_member = 0;

	if (braces)
		buffer_add_format(&title, "%s { ", leader->group_name ? leader->group_name : "anon group");
	vec_each (event, &recording->events) {
		int sharing = 0;

		if (view->member_of[(*event)->index] != next_member)
			continue;
		for (size_t i = 0; i < recording->events.count; i++)
			sharing += view->member_of[i] == next_member;
		buffer_add_string(&title, next_member++ ? ", " : "");
		add_member_name(&title, *event, sharing > 1);
	}
	buffer_add_string(&title, braces ? " }" : "");
	return arena_strdup(arena, buffer_string(&title));
}

static struct view build_view(struct arena *arena, const struct recording *recording, const struct tally *tally,
			      const struct event *const *leaders, const struct event *leader)
{
	size_t count = recording->events.count;
	struct view view = {.member_of = arena_alloc(arena, count * sizeof(int))};
	AUTO_VEC VEC(struct weight) totals = {0};

	for (size_t i = 0; i < count; i++) {
		view.member_of[i] = NOT_IN_VIEW;
		if (leaders[i] != leader || (event_is_dummy(recording->events.at[i]) && !tally->totals.at[i].samples))
			continue;

		const struct event *alike = first_alike(recording, recording->events.at[i]);

		view.member_of[i] = view.member_of[alike->index] == NOT_IN_VIEW ? (int)view.members++ :
										  view.member_of[alike->index];
		vec_grow_zeroed(&totals, view.members);
		weight_add(&totals.at[view.member_of[i]], tally->totals.at[i]);
		weight_add(&view.total, tally->totals.at[i]);
	}
	view.totals = arena_copy(arena, totals.at, totals.count * sizeof(*totals.at));
	view.counts_time = attr_is_clock(&leader->attr) || event_is_waits(leader);
	view.has_waits = event_is_waits(leader);
	view.title = view_title(arena, recording, &view, leader);
	return view;
}

void views_build(view_vec *views, struct arena *arena, const struct recording *recording, const struct tally *tally,
		 enum choice grouping)
{
	AUTO_VEC VEC(const struct event *) leaders = {0};
	AUTO_VEC u64_vec samples = {0}; /* by leader */

	vec_grow_zeroed(&samples, recording->events.count);
	vec_reserve(&leaders, recording->events.count);
	vec_each (event, &recording->events) {
		vec_push(&leaders, view_leader(recording, *event, grouping));
		samples.at[(*vec_last(&leaders))->index] += tally->totals.at[(*event)->index].samples;
	}
	vec_each (event, &recording->events)
		if (samples.at[(*event)->index])
			vec_push(views, build_view(arena, recording, tally, leaders.at, *event));
}

void views_add_wall_time(view_vec *views, struct arena *arena, const struct recording *recording,
			 const struct tally *tally)
{
	const struct event *running = NULL, *waiting = NULL;

	vec_each (event, &recording->events) {
		running = !running && attr_is_clock(&(*event)->attr) ? *event : running;
		waiting = event_is_waits(*event) ? *event : waiting;
	}
	if (!running || !waiting || !views->count)
		return;

	struct view wall = {"wall-time",
			    true,
			    true,
			    1,
			    arena_alloc(arena, recording->events.count * sizeof(int)),
			    .total = tally->totals.at[running->index]};

	wall.clock_period = (double)wall.total.period / (double)MAX(wall.total.samples, 1);
	vec_each (event, &recording->events)
		wall.member_of[(*event)->index] = *event == running || *event == waiting ? 0 : NOT_IN_VIEW;
	weight_add(&wall.total, tally->totals.at[waiting->index]);
	wall.totals = arena_copy(arena, &wall.total, sizeof(wall.total));
	vec_splice(views, 0, 0, 1);
	views->at[0] = wall;
}
