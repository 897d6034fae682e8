#include "event/terms.h"

#include "base/error.h"
#include "base/text.h"
#include "data/event-names.h"
#include "event/vendor-events.h"

#include <math.h>

#define COMMON_TERMS "name, period, freq, call-graph, stack-size, config, config1, config2, config3"

struct term {
	const char *name;
	const char *value; /* NULL without '=' */
};

typedef VEC(struct term) term_vec;

/* One event, while its terms are applied. */
struct draft {
	struct event_list *list;
	const struct pmu *pmu;
	struct event_spec *spec;
	const char *text;  /* for messages */
	const char *named; /* the term that said which event it is */
	const char *stack_size;
};

const char *find_unquoted(const char *text, char wanted)
{
	for (bool quoted = false; *text && (quoted || *text != wanted); text++)
		quoted ^= *text == '\'';
	return text;
}

static char *trimmed(char *text)
{
	size_t length = strlen(text += strspn(text, " "));

	while (length && text[length - 1] == ' ')
		length--;
	if (length >= 2 && *text == '\'' && text[length - 1] == '\'') {
		text++;
		length -= 2;
	}
	text[length] = '\0';
	return text;
}

static void split_terms(struct arena *arena, const char *text, term_vec *terms)
{
	while (*text) {
		const char *end = find_unquoted(text, ',');
		char *value = arena_copy(arena, text, (size_t)(end - text)), *name = trimmed(strsep(&value, "="));

		if (*name || value)
			vec_push(terms, {name, value ? trimmed(value) : NULL});
		text = end + !!*end;
	}
}

bool counts_on_cores(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE || attr->type == PERF_TYPE_RAW;
}

void bind_to_core(struct perf_event_attr *attr, const struct pmu *pmu)
{
	if (attr->type == PERF_TYPE_RAW)
		attr->type = pmu->type;
	else
		attr->config |= (u64)pmu->type << 32;
}

static __u64 *word_of(struct perf_event_attr *attr, int word)
{
	return (__u64 *[]){&attr->config, &attr->config1, &attr->config2, &attr->config3}[word];
}

static int number_of(const struct draft *event, const struct term *term, u64 *number)
{
	*number = 1;
	if (term->value && !parse_u64(term->value, 0, number))
		return error("in event '%s', %s takes a number, not '%s'", event->text, term->name, term->value);
	return 0;
}

/* The value's lowest bit goes to the field's lowest, and so on up, across any gaps. */
static int set_field(struct draft *event, const struct term *term, struct pmu_field field)
{
	int width = __builtin_popcountll(field.bits);
	u64 value, spread = 0;

	if (!width)
		return error("in event '%s', sysfs gives %s a format that perf does not know; use config=NUMBER",
			     event->text, term->name);
	if (number_of(event, term, &value))
		return -1;
	if (width < 64 && value >> width)
		return error("in event '%s', %s=%s is too large; the most is %#" PRIx64, event->text, term->name,
			     term->value, BIT(width) - 1);
	for (u64 left = field.bits; left; left &= left - 1, value >>= 1)
		spread |= value & 1 ? left & -left : 0;

	__u64 *word = word_of(&event->spec->attr, field.word);

	*word = (*word & ~field.bits) | spread;
	return 0;
}

static int set_rate(struct draft *event, const struct term *term)
{
	bool is_period = string_equal(term->name, "period");
	u64 rate;

	if (!parse_u64(term->value, 0, &rate) || !rate || rate > INT64_MAX)
		return error("in event '%s', %s takes a whole number above 0, not '%s'", event->text, term->name,
			     term->value);
	event->spec->period = is_period ? rate : 0;
	event->spec->frequency = is_period ? 0 : rate;
	return 0;
}

static int set_name(struct draft *event, const struct term *term)
{
	event->spec->name = term->value;
	return 0;
}

static int set_call_graph(struct draft *event, const struct term *term)
{
	const char *method = event->spec->call_graph = term->value;

	if (string_equal(method, "fp") || string_equal(method, "dwarf") || string_equal(method, "lbr") ||
	    string_equal(method, "no"))
		return 0;
	return error("in event '%s', call-graph takes dwarf, fp, lbr or no, not '%s'", event->text, method);
}

static int set_stack_size(struct draft *event, const struct term *term)
{
	u64 size;

	event->stack_size = term->value;
	if (parse_size(term->value, &size) && size && size <= 64 * KIB)
		return 0;
	return error("in event '%s', stack-size takes at most 65528 bytes, not '%s'", event->text, term->value);
}

typedef int term_setter(struct draft *event, const struct term *term);

static term_setter *common_setter(const char *name)
{
	static const struct {
		const char *name;
		term_setter *set;
	} setters[] = {
		{"name", set_name},
		{"period", set_rate},
		{"freq", set_rate},
		{"call-graph", set_call_graph},
		{"stack-size", set_stack_size},
	};

	for (size_t i = 0; i < ARRAY_SIZE(setters); i++)
		if (string_equal(name, setters[i].name))
			return setters[i].set;
	return NULL;
}

static bool find_field(const struct pmu *pmu, const char *name, struct pmu_field *field)
{
	*field = (struct pmu_field){config_word(name), UINT64_MAX};
	return field->word >= 0 || (pmu && pmu_find_field(pmu, name, field));
}

static bool is_setting(const struct pmu *pmu, const struct term *term)
{
	struct pmu_field field;

	return common_setter(term->name) || find_field(pmu, term->name, &field);
}

static int unknown_term(const struct draft *event, const struct term *term)
{
	AUTO_VEC string_vec fields = {0}, aliases = {0};
	AUTO_BUFFER known = {0};

	if (event->pmu) {
		pmu_fields(&event->list->arena, event->pmu, &fields);
		pmu_aliases(&event->list->arena, event->pmu, &aliases);
	}
	vec_each (alias, &aliases)
		if (!term->value && edit_distance(*alias, term->name) <= 2)
			return error("%s has no event '%s'; did you mean '%s'?", event->pmu->name, term->name, *alias);
	vec_each (field, &fields)
		buffer_add_format(&known, "%s, ", *field);
	return error("event '%s' has no term '%s'; its terms are %s" COMMON_TERMS "%s", event->text, term->name,
		     buffer_string(&known), aliases.count && !term->value ? ", and the events in 'perf list pmu'" : "");
}

static int apply_setting(struct draft *event, const struct term *term)
{
	term_setter *set = common_setter(term->name);
	struct pmu_field field;

	if (set && (!term->value || !*term->value))
		return error("in event '%s', %s needs a value, as in %s=...", event->text, term->name, term->name);
	if (set)
		return set(event, term);
	return find_field(event->pmu, term->name, &field) ? set_field(event, term, field) : unknown_term(event, term);
}

static int apply_alias(struct draft *event, const struct pmu_alias *alias, const term_vec *given)
{
	AUTO_VEC term_vec terms = {0};
	double scale = alias->scale ? strtod(alias->scale, NULL) : 0;

	event->spec->unit = alias->unit;
	event->spec->scale = isfinite(scale) && scale > 0 ? scale : 0;
	split_terms(&event->list->arena, alias->terms, &terms);
	vec_each (term, &terms) {
		bool is_parameter = term->value && string_equal(term->value, "?"), supplied = false;

		vec_each (other, given)
			supplied |= string_equal(other->name, term->name);
		if (is_parameter && !supplied)
			return error("event '%s' needs a value for %s, as in %s/%s,%s=0/", event->text, term->name,
				     event->pmu->name, event->named, term->name);
		if (!is_parameter && apply_setting(event, term))
			return -1;
	}
	return 0;
}

/* The name that a term gives the event by, as `cycles` and `event=cycles` do; or NULL. */
static const char *event_named_by(const struct pmu *pmu, const struct term *term)
{
	u64 number;

	if (term->value)
		return string_equal(term->name, "event") && !parse_u64(term->value, 0, &number) ? term->value : NULL;
	return is_setting(pmu, term) ? NULL : term->name;
}

/* For a generic, raw or vendor's name that this PMU can count. */
static bool encode_for(const struct pmu *pmu, const char *name, struct perf_event_attr *attr)
{
	struct vendor_event vendor;

	if (event_name_to_attr(name, attr))
		return attr->type == PERF_TYPE_RAW || attr->type == pmu->type || (pmu->core && counts_on_cores(attr));
	if (!pmu->core || strchr(name, ':') || vendor_event_encode(name, &vendor))
		return false;
	*attr = vendor.attr;
	/* Intel's first kind of core has the raw type, and its codes are not the other kind's. */
	return attr->type == pmu->type || (attr->type == PERF_TYPE_RAW && !starts_with(pmu->name, "cpu_"));
}

static int apply_event_name(struct draft *event, const char *name, const term_vec *terms)
{
	struct perf_event_attr *attr = &event->spec->attr;
	struct pmu_alias alias;

	if (event->named)
		return error("'%s' names both %s and %s; make it two events", event->text, event->named, name);
	event->named = name;
	if (pmu_find_alias(&event->list->arena, event->pmu, name, &alias))
		return apply_alias(event, &alias, terms);
	if (!encode_for(event->pmu, name, attr))
		return unknown_term(event, &(struct term){name});
	if (attr->type == PERF_TYPE_RAW || (counts_on_cores(attr) && event->list->pmus.core_kinds > 1))
		bind_to_core(attr, event->pmu);
	return 0;
}

bool terms_fit(const struct pmu *pmu, const char *text)
{
	AUTO_ARENA arena = {0};
	AUTO_VEC term_vec terms = {0};
	struct perf_event_attr attr;
	struct pmu_alias alias;

	split_terms(&arena, text, &terms);
	vec_each (term, &terms) {
		const char *name = event_named_by(pmu, term);

		if (name ? !pmu_find_alias(&arena, pmu, name, &alias) && !encode_for(pmu, name, &attr) :
			   !is_setting(pmu, term))
			return false;
	}
	return true;
}

int terms_apply(struct event_list *list, const struct pmu *pmu, const char *text, struct event_spec *spec)
{
	struct draft event = {list, pmu, spec, .text = spec->name};
	AUTO_VEC term_vec terms = {0};

	split_terms(&list->arena, text, &terms);
	/* The name comes first wherever it stands, so that the other terms can change what it sets. */
	vec_each (term, &terms) {
		const char *name = pmu ? event_named_by(pmu, term) : NULL;

		if (name && apply_event_name(&event, name, &terms))
			return -1;
	}
	vec_each (term, &terms)
		if (!(pmu && event_named_by(pmu, term)) && apply_setting(&event, term))
			return -1;
	if (!event.stack_size)
		return 0;
	if (spec->call_graph && !string_equal(spec->call_graph, "dwarf"))
		return error("in event '%s', stack-size goes only with call-graph=dwarf", event.text);
	spec->call_graph = arena_format(&list->arena, "dwarf,%s", event.stack_size);
	return 0;
}
