#include "ui/script-fields.h"

#include "base/error.h"
#include "base/text.h"

#define PLACE_FIELDS (FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO)

/* In the order of their bits. */
static const struct field {
	const char *name;
	u64 needs; /* any of these in the sample */
	const char *record_option;
} fields[] = {
	{"comm"},
	{"pid"},
	{"tid"},
	{"cpu", PERF_SAMPLE_CPU, "--sample-cpu"},
	{"misc"},
	{"time", PERF_SAMPLE_TIME, "-T"},
	{"period"},
	{"event"},
	{"addr", PERF_SAMPLE_ADDR, "-d"},
	{"weight", PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "upstream perf's -W"},
	{"ip"},
	{"sym"},
	{"symoff"},
	{"dso"},
	{"brstack", PERF_SAMPLE_BRANCH_STACK, "-b"},
	{"brstacksym", PERF_SAMPLE_BRANCH_STACK, "-b"},
	{"data_src", PERF_SAMPLE_DATA_SRC, "-d"},
	{"ins_lat", PERF_SAMPLE_WEIGHT_STRUCT, "upstream perf's -W"},
	{"srcline"},
	{"trace"},
	{"dsoff"},
	{"tod", PERF_SAMPLE_TIME, "-T"},
};

static int parse_fields(const struct option *option, char *list, struct field_choice *choice)
{
	bool plain = !*list, signs = false;

	for (char *name; (name = strsep(&list, ","));) {
		int sign = *name == '+' || *name == '-' ? *name++ : 0;
		AUTO_BUFFER known = {0};
		size_t i = 0;

		if (!*name)
			continue;
		for (; i < ARRAY_SIZE(fields) && !string_equal(fields[i].name, name); i++)
			buffer_add_format(&known, "%s%s", i ? ", " : "", fields[i].name);
		if (i == ARRAY_SIZE(fields))
			return option_error(option, "has no field '%s'; the fields are %s", name,
					    buffer_string(&known));
		*(sign == '-' ? &choice->removed : &choice->added) |= 1U << i;
		*(sign ? &signs : &plain) = true;
	}
	choice->replaces_defaults = plain;
	return plain && signs ?
		       option_error(option, "takes either a list of fields, or changes with + and -, but not both") :
		       0;
}

int field_choices_set(const struct option *option, const char *argument, bool negated)
{
	static const char *const classes[EVENT_CLASSES] = {"hw:", "sw:", "trace:", "raw:", "break:"};
	struct field_choices *choices = option->value;
	AUTO_FREE char *copy = string_copy(negated ? "" : argument);
	struct field_choice choice = {0};
	char *colon = strchr(copy, ':');
	bool applied = false;

	if (parse_fields(option, colon ? colon + 1 : copy, &choice))
		return -1;
	for (int class = 0; class < EVENT_CLASSES; class ++) {
		struct field_choice *current = &choices->by_class[class];

		if (colon && !starts_with(copy, classes[class]))
			continue;
		applied = true;
		if (choice.replaces_defaults)
			*current = choice;
		current->added = (current->added | choice.added) & ~choice.removed;
		current->removed = (current->removed | choice.removed) & ~choice.added;
	}
	return applied ? 0 :
			 option_error(option, "takes hw:, sw:, trace:, raw: or break: before its fields, not '%s'",
				      argument);
}

static enum event_class class_of(const struct event *event)
{
	static const enum event_class by_type[] = {CLASS_HARDWARE, CLASS_SOFTWARE, CLASS_TRACEPOINT,
						   CLASS_HARDWARE, CLASS_RAW,	   CLASS_BREAKPOINT};

	return event->attr.type < ARRAY_SIZE(by_type) ? by_type[event->attr.type] : CLASS_RAW;
}

static unsigned recorded_fields(const struct event *event)
{
	unsigned recorded = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		recorded |= !fields[i].needs || event->attr.sample_type & fields[i].needs ? 1U << i : 0;
	return recorded;
}

int field_choices_check(const struct field_choices *choices, const struct recording *recording)
{
	unsigned wanted = 0, recorded = 0;

	vec_each (event, &recording->events) {
		wanted |= choices->by_class[class_of(*event)].added;
		recorded |= recorded_fields(*event);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (wanted & ~recorded & 1U << i)
			return error("the samples have no '%s' field; record with %s", fields[i].name,
				     fields[i].record_option);
	if (wanted & FIELD_TOD && !recording_has_feature(recording, FEATURE_CLOCK_DATA))
		return error("the recording does not relate its clock to the time of day, which 'tod' needs; record "
			     "with this perf, or with upstream's -k mono");
	return 0;
}

unsigned field_choices_for(const struct field_choices *choices, const struct event *event, bool with_chains)
{
	enum event_class class = class_of(event);
	const struct field_choice *choice = &choices->by_class[class];
	unsigned defaults = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT | FIELD_TRACE;

	if (class != CLASS_TRACEPOINT)
		defaults |= FIELD_PERIOD | PLACE_FIELDS;
	else if (with_chains && event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		defaults |= PLACE_FIELDS;
	if (class == CLASS_RAW)
		defaults |= FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT;
	return ((choice->replaces_defaults ? 0 : defaults) | choice->added) & ~choice->removed & recorded_fields(event);
}
