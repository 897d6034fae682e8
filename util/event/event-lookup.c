#include "event/event-lookup.h"

#include "base/error.h"
#include "base/text.h"
#include "data/event-names.h"
#include "event/breakpoint.h"
#include "event/modifiers.h"
#include "event/terms.h"
#include "event/tracepoints.h"
#include "event/vendor-events.h"

struct lookup {
	struct event_list *list;
	struct arena *arena;
	const struct event_text *text;
	event_spec_vec *found;
	const char *name;      /* the part of the head that is no modifiers */
	const char *modifiers; /* the rest of it, and those that follow */
	const char *implied;   /* modifiers that the name has in another spelling */
};

static void split_head(struct lookup *lookup, size_t name_length)
{
	const char *rest = lookup->text->head + name_length;

	lookup->name = arena_copy(lookup->arena, lookup->text->head, name_length);
	lookup->modifiers = arena_format(lookup->arena, "%s%s", rest + (*rest == ':'), lookup->text->modifiers);
}

/* The event's name, then its terms. */
static const char *name_as_term(const struct lookup *lookup)
{
	const char *terms = lookup->text->terms;

	return terms && *terms ? arena_format(lookup->arena, "%s,%s", lookup->name, terms) : lookup->name;
}

static const char *plain_name(const struct lookup *lookup, const char *name)
{
	if (lookup->text->terms)
		return arena_format(lookup->arena, "%s/%s/%s", name, lookup->text->terms, lookup->modifiers);
	return *lookup->modifiers ? arena_format(lookup->arena, "%s:%s", name, lookup->modifiers) : name;
}

static const char *name_on(const struct lookup *lookup, const struct pmu *pmu, const char *terms)
{
	return arena_format(lookup->arena, "%s/%s/%s", pmu->name, terms, lookup->modifiers);
}

static void place_on(const struct lookup *lookup, const struct pmu *pmu, struct event_spec *spec)
{
	spec->whole_machine = pmu->whole_machine;
	if (pmu->cpus.count && (pmu->whole_machine || lookup->list->pmus.core_kinds > 1))
		spec->cpus = &pmu->cpus;
}

static int add(const struct lookup *lookup, struct event_spec spec, const struct pmu *pmu, const char *terms)
{
	if ((terms && terms_apply(lookup->list, pmu, terms, &spec)) ||
	    modifiers_apply(&spec, arena_format(lookup->arena, "%s%s", lookup->implied, lookup->modifiers)))
		return -1;
	vec_push(lookup->found, spec);
	return 0;
}

static int add_on_pmu(const struct lookup *lookup, const struct pmu *pmu, const char *terms, const char *name)
{
	struct event_spec spec = {.name = name, .attr.type = pmu->type};

	place_on(lookup, pmu, &spec);
	return add(lookup, spec, pmu, terms);
}

/* Once, or once for each kind of core. */
static int add_generic(const struct lookup *lookup, struct event_spec spec)
{
	const struct pmus *pmus = counts_on_cores(&spec.attr) ? pmus_loaded(&lookup->list->pmus) : NULL;

	spec.name = plain_name(lookup, lookup->name);
	if (!pmus || pmus->core_kinds < 2)
		return add(lookup, spec, NULL, lookup->text->terms);
	for (const struct pmu *pmu = pmus->all.at; pmu < pmus->all.at + pmus->core_kinds; pmu++) {
		struct event_spec bound = spec;

		bound.name = name_on(lookup, pmu, name_as_term(lookup));
		place_on(lookup, pmu, &bound);
		bind_to_core(&bound.attr, pmu);
		if (add(lookup, bound, NULL, lookup->text->terms))
			return -1;
	}
	return 0;
}

static int add_breakpoint(struct lookup *lookup)
{
	struct event_spec spec = {0};
	ptrdiff_t length = breakpoint_parse(lookup->text->head, &spec.attr);

	if (length < 0)
		return -1;
	split_head(lookup, (size_t)length);
	return add_generic(lookup, spec);
}

/* Each of these adds nothing if the name is not of its kind. */
typedef int event_source(struct lookup *lookup);

static int try_tracepoints(struct lookup *lookup)
{
	const char *head = lookup->text->head, *colon = strchr(head, ':');
	const char *systems = lookup->name;
	AUTO_VEC string_vec names = {0};
	struct perf_event_attr generic;

	if (!colon || (are_modifiers(colon + 1) && event_name_to_attr(systems, &generic)))
		return 0;
	split_head(lookup, (size_t)(strchrnul(colon + 1, ':') - head));
	tracepoint_names(lookup->arena, systems, lookup->name + strlen(systems) + 1, &names);
	vec_each (name, &names) {
		AUTO_FREE char *id = tracepoint_file(*name, "id");
		struct event_spec spec = {.name = plain_name(lookup, *name), .attr.type = PERF_TYPE_TRACEPOINT};

		if (!id)
			return error("cannot read the id of the tracepoint '%s'; run perf with sudo", *name);
		spec.attr.config = strtoull(id, NULL, 10);
		if (add(lookup, spec, NULL, lookup->text->terms))
			return -1;
	}
	return 0;
}

static int try_generic(struct lookup *lookup)
{
	struct event_spec spec = {0};

	return event_name_to_attr(lookup->name, &spec.attr) ? add_generic(lookup, spec) : 0;
}

static int try_pmus(struct lookup *lookup)
{
	const char *terms = lookup->text->terms;
	AUTO_VEC VEC(const struct pmu *) matching = {0}, fitting = {0};

	if (!terms)
		return 0;
	vec_each (pmu, &pmus_loaded(&lookup->list->pmus)->all) {
		if (string_equal(pmu->name, lookup->name))
			return add_on_pmu(lookup, pmu, terms, name_on(lookup, pmu, terms));
		if (pmu_matches(pmu, lookup->name))
			vec_push(&matching, pmu);
	}
	vec_each (pmu, &matching)
		if (terms_fit(*pmu, terms))
			vec_push(&fitting, *pmu);
	/* If the terms fit none, the first says why. */
	vec_each (pmu, fitting.count ? &fitting : &matching)
		if (add_on_pmu(lookup, *pmu, terms, name_on(lookup, *pmu, terms)))
			return -1;
	return 0;
}

static int try_aliases(struct lookup *lookup)
{
	AUTO_VEC VEC(const struct pmu *) owners = {0};
	const char *terms = name_as_term(lookup);
	struct pmu_alias alias;

	vec_each (pmu, &pmus_loaded(&lookup->list->pmus)->all)
		if (pmu_find_alias(lookup->arena, pmu, lookup->name, &alias))
			vec_push(&owners, pmu);
	vec_each (pmu, &owners)
		if (add_on_pmu(lookup, *pmu, terms,
			       owners.count > 1 ? name_on(lookup, *pmu, terms) : plain_name(lookup, lookup->name)))
			return -1;
	return 0;
}

static int add_vendor_event(struct lookup *lookup)
{
	const char *head = lookup->text->head, *last = strrchr(head, ':');
	struct vendor_event event;

	/* libpfm4 has the first word, since its unit masks may be called S or I. */
	split_head(lookup, strlen(head));

	const char *problem = vendor_event_encode(head, &event);

	if (problem && last && are_modifiers(last + 1)) {
		split_head(lookup, (size_t)(last - head));
		problem = vendor_event_encode(lookup->name, &event);
	}
	if (problem)
		return error("libpfm4 refuses the event '%s': %s; 'perf list pfm' shows its names", head, problem);

	struct event_spec spec = {.attr = event.attr, .period = event.period, .frequency = event.frequency};

	lookup->implied = arena_strdup(lookup->arena, event.modifiers);
	vec_each (pmu, &pmus_loaded(&lookup->list->pmus)->all) {
		if (pmu->type != spec.attr.type)
			continue;
		spec.name = plain_name(lookup, lookup->name);
		place_on(lookup, pmu, &spec);
		return add(lookup, spec, NULL, lookup->text->terms);
	}
	return add_generic(lookup, spec);
}

static int try_vendor(struct lookup *lookup)
{
	return vendor_event_exists(lookup->text->head) ? add_vendor_event(lookup) : 0;
}

struct nearest {
	const char *name;
	size_t distance;
};

static void consider(struct nearest *nearest, const char *name, size_t distance)
{
	if (distance < nearest->distance)
		*nearest = (struct nearest){name, distance};
}

static const char *nearest_tracepoint(struct arena *arena, const char *name)
{
	AUTO_VEC string_vec names = {0};
	const char *colon = strchr(name, ':'), *event = colon ? colon + 1 : name;
	struct nearest nearest = {.distance = 4};

	tracepoint_names(arena, "*", colon ? "*" : name, &names);
	vec_each (known, &names)
		consider(&nearest, *known,
			 string_equal(strchr(*known, ':') + 1, event) ? 0 : edit_distance(name, *known));
	return nearest.name;
}

static const char *nearest_event(const struct lookup *lookup)
{
	struct nearest nearest = {event_name_suggestion(lookup->name), MIN(3, strlen(lookup->name) / 2 + 1)};
	AUTO_VEC string_vec names = {0};

	if (nearest.name)
		return nearest.name;
	vec_each (pmu, &lookup->list->pmus.all) {
		if (lookup->text->terms)
			vec_push(&names, arena_copy(lookup->arena, pmu->name, pmu_family_length(pmu)));
		pmu_aliases(lookup->arena, pmu, &names);
	}
	vec_each (name, &names)
		consider(&nearest, *name, edit_distance(lookup->name, *name));
	return nearest.name ? nearest.name : nearest_tracepoint(lookup->arena, lookup->name);
}

static int unknown_event(struct lookup *lookup)
{
	const char *head = lookup->text->head, *colon = strchr(head, ':');
	const struct pmus *pmus = &lookup->list->pmus;
	bool is_tracepoint = colon && colon[1] != ':' && !are_modifiers(colon + 1);

	if (lookup->text->terms && string_equal(head, "cpu") && pmus->core_kinds)
		return error("there is no PMU 'cpu'; this machine names its cores, as in %s/%s/", pmus->all.at[0].name,
			     lookup->text->terms);
	if (lookup->text->terms && string_equal(head, "cpu"))
		return error("there is no PMU 'cpu': this machine has no hardware counters, like many virtual ones");
	if (is_tracepoint && !tracefs_folder_needed())
		return -1;
	if (colon && !are_modifiers(colon + 1))
		split_head(lookup, is_tracepoint ? (size_t)(strchrnul(colon + 1, ':') - head) : strlen(head));

	const char *what = lookup->text->terms && !colon ? "PMU or event" : "event";
	const char *nearest = is_tracepoint ? nearest_tracepoint(lookup->arena, lookup->name) : nearest_event(lookup);

	if (nearest)
		return error("there is no %s '%s'; did you mean '%s'?", what, lookup->name, nearest);
	return error("there is no %s '%s'; 'perf list' shows those of this machine%s", what, lookup->name,
		     vendor_events_available() ? "" : ", and more of them once libpfm4 is installed");
}

int event_lookup(struct event_list *list, const struct event_text *text, event_spec_vec *found)
{
	static event_source *const sources[] = {try_tracepoints, try_generic, try_pmus, try_aliases, try_vendor};
	struct lookup lookup = {list, &list->arena, text, found, .implied = ""};
	size_t before = found->count;

	if (text->vendor_only)
		return add_vendor_event(&lookup);
	if (starts_with(text->head, BREAKPOINT_PREFIX))
		return add_breakpoint(&lookup);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		split_head(&lookup, strcspn(text->head, ":"));
		if (sources[i](&lookup))
			return -1;
		if (found->count > before)
			return 0;
	}
	return unknown_event(&lookup);
}
