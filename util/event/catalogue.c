#include "event/catalogue.h"

#include "base/error.h"
#include "base/text.h"
#include "data/event-names.h"
#include "event/opening.h"
#include "event/tracepoints.h"
#include "event/vendor-events.h"

#include <fnmatch.h>
#include <sched.h>

#define ALL_KINDS (BIT(KIND_COUNT) - 1)

struct survey {
	struct catalogue *catalogue;
	struct arena *arena;
	const struct catalogue_query *query;
	u64 kinds; /* of which every event is wanted */
	string_vec patterns;
	struct event_list list;
};

/* From worst to best. */
enum availability { ABSENT, INVALID_ALONE, PRIVILEGED, USER_SPACE_ONLY, AVAILABLE };

static enum availability try_spec(const struct event_spec *spec)
{
	struct perf_event_attr attr = spec->attr;
	struct place place = {-1, spec->cpus ? spec->cpus->at[0] : MAX(sched_getcpu(), 0), -1};

	attr.size = ATTR_WRITTEN_SIZE;
	attr.disabled = true;

	/* A CPU is tried before a task, because the first event on any task takes the kernel milliseconds. */
	AUTO_CLOSE int fd = open_settling(spec, &attr, &place);
	bool denied = fd < 0 && is_denial(errno);

	if (denied && !spec->whole_machine)
		fd = open_settling(spec, &attr, &(struct place){0, -1, -1});
	if (fd >= 0)
		return attr.exclude_kernel ? USER_SPACE_ONLY : AVAILABLE;
	if (errno == EINVAL)
		/* Some PMUs cannot leave the kernel out. */
		return denied && attr.type >= PERF_TYPE_MAX ? PRIVILEGED : INVALID_ALONE;
	if (errno == EBUSY || errno == ENOSPC)
		return AVAILABLE;
	return is_denial(errno) ? PRIVILEGED : ABSENT;
}

static enum availability try_name(struct survey *survey, const char *name)
{
	enum availability best = ABSENT;

	survey->list.specs.count = 0;
	if (event_list_parse(&survey->list, name))
		return ABSENT;
	vec_each (spec, &survey->list.specs) {
		enum availability found = try_spec(spec);

		best = MAX(best, found);
	}
	return best;
}

static bool might_want(const struct survey *survey, enum event_kind kind)
{
	return survey->kinds & BIT(kind) || survey->patterns.count;
}

static bool matches(const char *pattern, const char *text)
{
	return text && fnmatch(pattern, text, FNM_CASEFOLD) == 0;
}

static bool is_wanted(const struct survey *survey, const struct listed_event *event)
{
	if (survey->query->pmu && !(event->pmu && pmu_matches(&(struct pmu){event->pmu}, survey->query->pmu)))
		return false;
	vec_each (pattern, &survey->patterns)
		if (matches(*pattern, event->name) || matches(*pattern, event->other_name) ||
		    (event->kind == KIND_VENDOR && matches(*pattern, event->description)))
			return true;
	return survey->kinds & BIT(event->kind);
}

static void add_event(struct survey *survey, struct listed_event event, enum availability availability)
{
	event.needs_privileges = availability == PRIVILEGED;
	if (availability >= PRIVILEGED)
		vec_push(&survey->catalogue->events, event);
}

static bool has_counters(struct survey *survey)
{
	return pmus_loaded(&survey->list.pmus)->core_kinds;
}

static void add_generic(struct survey *survey, struct listed_event event)
{
	if (!is_wanted(survey, &event))
		return;

	enum availability availability = try_name(survey, event.name);

	if (availability == USER_SPACE_ONLY && attr_happens_in_kernel(&survey->list.specs.at[0].attr))
		availability = PRIVILEGED;
	/* Someone who may open nothing is refused before the kernel looks for the counter. */
	if (availability != PRIVILEGED || event.kind == KIND_SOFTWARE || has_counters(survey))
		add_event(survey, event, availability);
}

static void add_named(struct survey *survey, enum event_kind kind, u32 type, const char *pmu)
{
	const char *const *names;

	for (size_t config = 0; (names = event_spellings(type, config)); config++) {
		bool second_is_longer = names[1] && strlen(names[1]) > strlen(names[0]);

		add_generic(survey, (struct listed_event){kind, names[second_is_longer],
							  .other_name = names[!second_is_longer], .pmu = pmu});
	}
}

static void add_caches(struct survey *survey)
{
	for (u32 cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++) {
		for (u32 i = 0; i < 2 * PERF_COUNT_HW_CACHE_OP_MAX; i++) {
			struct perf_event_attr attr = {PERF_TYPE_HW_CACHE, .config = cache | i / 2 << 8 | i % 2 << 16};
			AUTO_BUFFER name = {0};

			event_base_name(&name, &attr);
			add_generic(survey,
				    (struct listed_event){KIND_CACHE, arena_copy(survey->arena, name.at, name.size),
							  .pmu = "cpu"});
		}
	}
}

static void add_aliases(struct survey *survey, const struct pmu *pmu, const char *shown)
{
	AUTO_VEC string_vec names = {0};
	struct arena *arena = survey->arena;
	struct pmu_alias alias;

	pmu_aliases(arena, pmu, &names);
	vec_each (name, &names) {
		const char *full = arena_format(arena, "%s/%s/", shown, *name);
		bool bare = pmu->core && survey->list.pmus.core_kinds == 1;
		struct listed_event event = {KIND_PMU, bare ? *name : full, .other_name = bare ? full : NULL,
					     .pmu = shown};

		if (!is_wanted(survey, &event) || !pmu_find_alias(arena, pmu, *name, &alias))
			continue;
		event.encoding = arena_format(arena, "%s/%s/", shown, alias.terms);
		if (alias.scale || alias.unit)
			event.scale_and_unit = arena_format(arena, "%s%s", alias.scale ? alias.scale : "1",
							    alias.unit ? alias.unit : "");

		/* One with parameters can only be tried as far as its PMU goes. */
		enum availability availability = try_name(
			survey, arena_format(arena, "%s/%s/", pmu->name, strchr(alias.terms, '?') ? "" : *name));

		/* The kernel vouches for these, but some open only in a group or with a modifier. */
		add_event(survey, event, availability == INVALID_ALONE ? AVAILABLE : availability);
	}
}

static void add_syntax(struct survey *survey, const struct pmu *pmu, const char *shown)
{
	AUTO_VEC string_vec names = {0};
	AUTO_BUFFER terms = {0};
	struct pmu_field field;

	pmu_fields(survey->arena, pmu, &names);
	vec_each (name, &names) {
		int width = pmu_find_field(pmu, *name, &field) ? __builtin_popcountll(field.bits) : 0;

		buffer_add_format(&terms, "%s%s", terms.size ? "," : "", *name);
		if (width > 1)
			buffer_add_format(&terms, "=0..%#" PRIx64, UINT64_MAX >> (64 - width));
	}

	const char *syntax = arena_format(survey->arena, "%s/%s/modifier", shown, buffer_string(&terms));
	struct listed_event event = {KIND_RAW, syntax, .pmu = shown};

	if (names.count && is_wanted(survey, &event))
		add_event(survey, event, AVAILABLE);
}

static void add_pmus(struct survey *survey)
{
	struct listed_event raw = {KIND_RAW, "rNNN", .pmu = "cpu"};
	const char *previous = "";

	if (has_counters(survey) && is_wanted(survey, &raw))
		add_event(survey, raw, AVAILABLE);
	vec_each (pmu, &survey->list.pmus.all) {
		bool by_own_name =
			survey->query->every_pmu || (survey->query->pmu && string_equal(survey->query->pmu, pmu->name));
		const char *shown =
			by_own_name ? pmu->name : arena_copy(survey->arena, pmu->name, pmu_family_length(pmu));

		/* The probe PMUs take a pointer, which no term can give. */
		if (string_equal(shown, previous) || string_equal(shown, "kprobe") || string_equal(shown, "uprobe"))
			continue;
		add_aliases(survey, pmu, shown);
		add_syntax(survey, pmu, shown);
		previous = shown;
	}
}

static void add_vendor_events(struct survey *survey)
{
	AUTO_VEC vendor_name_vec names = {0};
	enum availability availability = ABSENT;
	const char *tried = NULL;
	struct vendor_event found;

	vendor_event_names(survey->arena, &names);
	vec_each (name, &names) {
		struct listed_event event = {KIND_VENDOR, name->name, .pmu = name->source,
					     .description = name->description};

		if (!is_wanted(survey, &event) || vendor_event_encode(name->name, &found))
			continue;
		/* The kernel takes any code, so one event speaks for its source. */
		if (tried != name->source || availability == INVALID_ALONE)
			availability = try_name(survey, name->name);
		tried = name->source;
		event.encoding =
			arena_format(survey->arena, "type=%u,config=%#llx", found.attr.type, found.attr.config);
		if (found.attr.config1)
			event.encoding =
				arena_format(survey->arena, "%s,config1=%#llx", event.encoding, found.attr.config1);
		add_event(survey, event, availability);
	}
}

static void add_breakpoints(struct survey *survey)
{
	struct listed_event event = {KIND_BREAKPOINT, "mem:<addr>[/len][:access]", .pmu = "breakpoint"};

	if (is_wanted(survey, &event))
		add_event(survey, event, try_name(survey, "mem:0x1000:w"));
}

/* None is opened: closing one takes the kernel tens of milliseconds. */
static void add_tracepoints(struct survey *survey)
{
	AUTO_VEC string_vec names = {0};
	bool sees_kernel = try_name(survey, "dummy") == AVAILABLE;

	tracepoint_names(survey->arena, "*", "*", &names);
	vec_each (name, &names) {
		struct listed_event event = {KIND_TRACEPOINT, *name, .pmu = "tracepoint"};

		if (!is_wanted(survey, &event))
			continue;
		event.encoding = survey->query->with_fields ? tracepoint_fields(survey->arena, *name) : NULL;
		add_event(survey, event, sees_kernel || starts_with(*name, "syscalls:") ? AVAILABLE : PRIVILEGED);
	}
}

static u64 kinds_named(const char *word)
{
	static const struct {
		const char *word;
		enum event_kind kind;
	} kinds[] = {
		{"hw", KIND_HARDWARE}, {"hardware", KIND_HARDWARE},
		{"sw", KIND_SOFTWARE}, {"software", KIND_SOFTWARE},
		{"cache", KIND_CACHE}, {"hwcache", KIND_CACHE},
		{"pmu", KIND_PMU},     {"pmu", KIND_VENDOR},
		{"pfm", KIND_VENDOR},  {"tracepoint", KIND_TRACEPOINT},
	};
	u64 named = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		named |= string_equal(word, kinds[i].word) ? BIT(kinds[i].kind) : 0;
	return named;
}

static int read_words(struct survey *survey)
{
	survey->kinds = *survey->query->words ? 0 : ALL_KINDS;
	for (char **word = survey->query->words; *word; word++) {
		bool metrics = string_equal(*word, "metric") || string_equal(*word, "metricgroup");
		bool markers = string_equal(*word, "sdt");

		if ((metrics || markers) && survey->query->lenient)
			continue;
		if (metrics)
			return error("this perf has no metrics to list; 'perf stat -d' shows the usual ratios");
		if (markers)
			return error("SDT markers belong to a program, not to the machine; see 'perf help probe'");
		survey->kinds |= kinds_named(*word);
		if (kinds_named(*word))
			continue;
		/* With a colon it is a whole name, as -e takes it. */
		if (strchr(*word, ':'))
			vec_push(&survey->patterns, arena_format(survey->arena, "%s%s%s", **word == ':' ? "*" : "",
								 *word, ends_with(*word, ":") ? "*" : ""));
		else
			vec_push(&survey->patterns, arena_format(survey->arena, "*%s*", *word));
	}
	return survey->kinds == BIT(KIND_TRACEPOINT) && !tracefs_folder_needed() ? -1 : 0;
}

static int listing_order(const void *a, const void *b)
{
	const struct listed_event *one = a, *other = b;
	int by_pmu = one->kind == KIND_VENDOR ? strverscmp(one->pmu, other->pmu) : 0;

	if (one->kind != other->kind)
		return COMPARE(one->kind, other->kind);
	return by_pmu ? by_pmu : strcmp(one->name, other->name);
}

static void explain_gaps(struct survey *survey)
{
	if (survey->kinds & (BIT(KIND_HARDWARE) | BIT(KIND_CACHE) | BIT(KIND_VENDOR)) && !has_counters(survey))
		notice("This machine has no hardware counters, like many virtual ones.");
	else if (survey->kinds & BIT(KIND_VENDOR) && !vendor_events_available())
		notice("Install libpfm4 for the events that the processor's maker has named.");
	else if (!survey->catalogue->events.count)
		notice("No event of this machine matches.");
	if (might_want(survey, KIND_TRACEPOINT) && !tracefs_folder())
		notice("Tracepoints are left out, because tracefs cannot be read; run perf with sudo to see them.");
}

static void survey_release(struct survey *survey)
{
	vec_release(&survey->patterns);
	event_list_release(&survey->list);
}

int catalogue_fill(struct catalogue *catalogue, const struct catalogue_query *query)
{
	AUTO(survey_release) struct survey survey = {catalogue, &catalogue->arena, query};

	if (read_words(&survey))
		return -1;
	add_named(&survey, KIND_HARDWARE, PERF_TYPE_HARDWARE, "cpu");
	add_named(&survey, KIND_SOFTWARE, PERF_TYPE_SOFTWARE, "software");
	add_caches(&survey);
	add_pmus(&survey);
	add_breakpoints(&survey);
	if (might_want(&survey, KIND_VENDOR) && has_counters(&survey))
		add_vendor_events(&survey);
	if (might_want(&survey, KIND_TRACEPOINT))
		add_tracepoints(&survey);
	vec_sort(&catalogue->events, listing_order);
	explain_gaps(&survey);
	return 0;
}

void catalogue_release(struct catalogue *catalogue)
{
	vec_release(&catalogue->events);
	arena_release(&catalogue->arena);
}
