#include "profile/profile.h"

#include "base/error.h"
#include "base/text.h"

#define DEFAULT_PARENTS "^sys_|^do_page_fault"

static int word_index(const char *word, const char *const *words, size_t count)
{
	for (size_t i = 0; *word && i < count; i++)
		if (words[i] && starts_with(words[i], word))
			return (int)i;
	return -1;
}

#define WORD_INDEX(word, ...) \
	word_index(word, (const char *[]){__VA_ARGS__}, ARRAY_SIZE(((const char *[]){__VA_ARGS__})))

int graph_options_set(const struct option *option, const char *argument, bool negated)
{
	struct graph_options *graph = option->value;
	AUTO_FREE char *copy = string_copy(argument ? argument : negated ? "none" : "graph");
	bool has_threshold = false;

	graph->asked_for = true;
	for (char *rest = copy, *word, *end; (word = strsep(&rest, ","));) {
		double number = strtod(word, &end);
		int index;

		if ((index = WORD_INDEX(word, "graph", "fractal", "flat", "folded", "none")) >= 0) {
			graph->style = (enum graph_style)index;
		} else if ((index = WORD_INDEX(word, NULL, "caller", "callee")) >= 0) {
			graph->order = (enum graph_order)index;
		} else if ((index = WORD_INDEX(word, "percent", "period", "count")) >= 0) {
			graph->value = (enum graph_value)index;
		} else if ((index = WORD_INDEX(word, "function", "address", "srcline")) >= 0) {
			graph->by_line = index;
		} else if (*word && !*end && !has_threshold && number >= 0 && number <= 100) {
			graph->threshold = number;
			has_threshold = true;
		} else if (*word && !(has_threshold && parse_u64(word, 10, &graph->limit))) {
			return option_error(option,
					    "has no setting '%s'; it takes graph, fractal, flat, folded or none, a "
					    "threshold, a limit, caller or callee, function or srcline, and percent, "
					    "period or count",
					    word);
		}
	}
	return 0;
}

static u64 recorded_fields(const struct recording *recording)
{
	u64 fields = 0;

	vec_each (event, &recording->events) {
		const struct perf_event_attr *attr = &(*event)->attr;

		fields |= attr->sample_type;
		/* Such a branch stack is a call chain. */
		if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
			fields &= ~(u64)PERF_SAMPLE_BRANCH_STACK;
	}
	return fields;
}

static int parse_time_slice(const char *text, u64 *slice)
{
	static const struct {
		const char *name;
		u64 nanoseconds;
	} units[] = {{"", 1}, {"ns", 1}, {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_SECOND}};
	char *unit;
	u64 count = strtoull(text, &unit, 10);

	for (size_t i = 0; count && i < ARRAY_SIZE(units); i++)
		if (string_equal(unit + strspn(unit, " "), units[i].name) &&
		    !__builtin_mul_overflow(count, units[i].nanoseconds, slice))
			return 0;
	return error("--time-quantum takes a length such as 100ms, 10us or 1s, not '%s'", text);
}

static int settle_defaults(struct profile_options *options, u64 fields)
{
	bool chains = fields & PERF_SAMPLE_CALLCHAIN,
	     wants_graph = options->graph.asked_for && options->graph.style != GRAPH_NONE;

	if (options->branches == CHOICE_DEFAULT)
		options->branches =
			fields & PERF_SAMPLE_BRANCH_STACK && !wants_graph && !options->memory ? CHOICE_YES : CHOICE_NO;
	if (options->branches == CHOICE_YES && !(fields & PERF_SAMPLE_BRANCH_STACK))
		return error("the recording has no branch stacks; record with -b");
	if (!chains && (wants_graph || options->parent_pattern))
		return error("the recording has no call chains; record with -g");
	if (!chains || options->branches == CHOICE_YES) {
		options->children = CHOICE_NO;
		options->graph.style = GRAPH_NONE;
	}
	options->children = options->children == CHOICE_DEFAULT ? CHOICE_YES : options->children;
	if (options->graph.order == ORDER_DEFAULT)
		options->graph.order = options->children == CHOICE_YES ? ORDER_CALLER : ORDER_CALLEE;
	return 0;
}

static void add_column(column_vec *columns, const char *name)
{
	if (!columns_have(columns, name))
		vec_push(columns, column_named(name));
}

static void add_columns(column_vec *columns, const column_vec *more)
{
	vec_each (column, more)
		if (!columns_have(columns, (*column)->name))
			vec_push(columns, *column);
}

static const char *usual_keys(const struct profile_options *options, const struct recording *recording)
{
	bool all_traces = true, stackless_waits = false;

	vec_each (event, &recording->events) {
		all_traces &= event_has_trace(*event) || event_is_dummy(*event);
		stackless_waits |= event_is_waits(*event) && (*event)->attr.exclude_kernel;
	}
	if (options->branches == CHOICE_YES)
		return "comm,dso_from,symbol_from,symbol_to,cycles";
	if (options->memory)
		return "symbol,dso,symbol_daddr,dso_daddr";
	if (all_traces && recording_has_feature(recording, FEATURE_TRACING_DATA))
		return "trace";
	return stackless_waits ? "tid,dso,symbol" : "comm,dso,symbol";
}

static int choose_columns(struct profile *profile)
{
	const struct profile_options *options = &profile->options;
	const char *usual = usual_keys(options, profile->replay->recording);
	const char *sort = options->sort ? options->sort : options->fields ? "" : "+";
	struct field_columns *fields = &profile->fields;
	AUTO_VEC column_vec keys = {0};

	if ((*sort == '+' && columns_parse(&keys, usual, fields)) ||
	    columns_parse(&keys, sort + (*sort == '+'), fields) ||
	    (options->fields && columns_parse(&profile->shown, options->fields, fields)))
		return -1;
	if (options->parent_pattern)
		add_column(&keys, "parent");
	if (profile_has_children(profile) && !options->fields && !columns_have(&keys, "overhead_children"))
		add_column(&profile->order, "overhead_children");
	if (!columns_have(&keys, "overhead") && (!options->fields || options->sort))
		add_column(&profile->order, "overhead");
	if (!options->fields)
		add_columns(&profile->shown, &profile->order);
	if (options->show_samples)
		add_column(&profile->shown, "sample");
	if (options->show_period)
		add_column(&profile->shown, "period");
	add_columns(&profile->shown, &keys);
	add_columns(&profile->order, &keys);
	add_columns(&profile->order, &profile->shown);
	return 0;
}

static bool has_traces(const struct recording *recording)
{
	vec_each (event, &recording->events)
		if (event_has_trace(*event))
			return true;
	return false;
}

static int choose_details(struct profile *profile, u64 fields)
{
	const struct profile_options *options = &profile->options;
	struct tally_options *tally = &profile->tally.options;

	*tally = (struct tally_options){.details = options->details,
					.max_stack = options->max_stack ? options->max_stack : SIZE_MAX,
					.fields = profile->fields.columns.count ? &profile->fields.keys : NULL,
					.by_cost = options->memory,
					.keeps_moments = options->moments};
	vec_each (column, &profile->order) {
		tally->details |= (*column)->details;
		if ((*column)->details & BY_BRANCH && options->branches != CHOICE_YES)
			return error("the sort key %s is for branch stacks; record and report with -b",
				     (*column)->name);
	}
	if (tally->details & BY_DATA && !(fields & PERF_SAMPLE_ADDR))
		return error("the recording has no data addresses; record with -d");
	if (tally->details & BY_FIELDS && options->branches == CHOICE_YES)
		return error("a tracepoint's field belongs to a sample, not to a branch; add --no-branch-stack");
	if (tally->details & BY_TRACE && (!has_traces(profile->replay->recording) || options->branches == CHOICE_YES))
		return error("the sort key trace is for tracepoints; record one with -e, as in -e sched:sched_switch");
	if (tally->details & BY_CPU && !(fields & PERF_SAMPLE_CPU))
		return error("the samples do not say which CPU they ran on; record with --sample-cpu to sort by cpu");
	if (options->branches == CHOICE_YES)
		tally->details |= BY_BRANCH;
	if (profile_has_children(profile) || options->graph.style != GRAPH_NONE)
		tally->details |= BY_STACK;
	return parse_time_slice(options->time_slice ? options->time_slice : "100ms", &tally->time_slice);
}

static unsigned frame_details(const struct profile *profile)
{
	const struct profile_options *options = &profile->options;
	bool inlined = options->inlined ? options->inlined == CHOICE_YES : profile->tally.options.details & BY_STACK;
	bool lines = options->lines || (options->graph.by_line && options->graph.style != GRAPH_NONE);

	vec_each (column, &profile->order)
		lines |= (*column)->needs_lines;
	return (inlined ? WITH_INLINED : 0U) | (lines ? WITH_LINES : 0U);
}

static int compile_parent_pattern(struct profile *profile)
{
	const char *pattern = profile->options.parent_pattern ? profile->options.parent_pattern : DEFAULT_PARENTS;
	char why[128];

	if (!columns_have(&profile->order, "parent"))
		return 0;

	int failure = regcomp(&profile->parent_pattern, pattern, REG_EXTENDED | REG_NOSUB);

	profile->has_parent_pattern = !failure;
	regerror(failure, &profile->parent_pattern, why, sizeof(why));
	return failure ? error("--parent '%s' is not a regular expression: %s", pattern, why) : 0;
}

enum { STRAY_SAMPLES = 4 };

/* A few stray samples in a stripped library are not worth a warning; one in a hundred is. */
static void note_stripped_files(const struct profile *profile)
{
	const struct dsos *dsos = &profile->replay->session.dsos;
	AUTO_VEC u64_vec unnamed = {0};
	u64 total = 0;

	vec_grow_zeroed(&unnamed, dsos->all.count);
	vec_each (row, &profile->tally.rows) {
		const struct frame *frame = &profile->replay->frames.table.at[row->key.frame];

		total += row->weight.samples;
		if (frame->symbol ? frame->symbol->unnamed && frame->dso->kind == DSO_FILE : frame->dso->jit != NULL)
			unnamed.at[frame->dso->id] += row->weight.samples;
	}
	vec_each (dso, &dsos->all)
		(*dso)->lacks_names = unnamed.at[(*dso)->id] > MAX(total / 100, STRAY_SAMPLES);
}

int profile_init(struct profile *profile, const struct profile_options *options, struct replay *replay)
{
	u64 fields = recorded_fields(replay->recording);

	*profile = (struct profile){.options = *options, .replay = replay, .fields.traces = &replay->traces};
	if (settle_defaults(&profile->options, fields) || choose_columns(profile) || choose_details(profile, fields) ||
	    compile_parent_pattern(profile))
		return -1;
	frames_prepare(&replay->frames, frame_details(profile));
	return 0;
}

static void forget_names(struct profile *profile)
{
	sites_release(&profile->sites);
	vec_release(&profile->views);
	arena_release(&profile->arena);
}

static void admit_by_part_of_name(struct sites *sites, const char *part)
{
	vec_each (site, &sites->table)
		site->admitted &= site->key.symbol && strstr(symbol_name(site->key.symbol), part);
}

static void discount_hidden_rows(struct profile *profile)
{
	struct tally *tally = &profile->tally;

	vec_each (row, &tally->rows) {
		struct weight *total = &tally->totals.at[tally->circumstances.at[row->key.circumstance].key.event];

		if (profile_hides_row(profile, row)) {
			*total = weight_less(*total, row->weight);
			row->weight = (struct weight){0};
		}
	}
}

void profile_name(struct profile *profile)
{
	struct replay *replay = profile->replay;

	forget_names(profile);
	vec_grow_zeroed(&profile->tally.totals, replay->recording->events.count);
	profile->sites = (struct sites){.files.full_paths = profile->options.full_paths};
	sites_build(&profile->sites, &replay->frames, &replay->filter, &replay->progress);
	if (profile->options.symbol_part)
		admit_by_part_of_name(&profile->sites, profile->options.symbol_part);
	if (profile->options.hide_unresolved)
		discount_hidden_rows(profile);
	views_build(&profile->views, &profile->arena, replay->recording, &profile->tally, profile->options.grouping);
	views_add_wall_time(&profile->views, &profile->arena, replay->recording, &profile->tally);
	note_stripped_files(profile);
}

int profile_build(struct profile *profile, const struct profile_options *options, struct replay *replay)
{
	if (profile_init(profile, options, replay))
		return -1;
	tally_replay(&profile->tally, replay);
	if (replay->refused)
		return -1;
	profile_name(profile);
	return 0;
}

const struct view *profile_view_of(const struct profile *profile, const char *event)
{
	const char *name = reader_name(profile->replay->reader);
	AUTO_BUFFER titles = {0};

	vec_each (view, &profile->views) {
		const char *rest = event ? after_prefix(view->title, event) : "";
		const char *colon = event ? strchr(view->title, ':') : NULL;

		if ((rest && (!*rest || *rest == ':' || *rest == '/')) || (colon && string_equal(colon + 1, event)))
			return view;
		buffer_add_format(&titles, "%s%s", titles.size ? ", " : "", view->title);
	}
	if (titles.size) {
		error("%s has no samples of %s; it has %s", name, event, buffer_string(&titles));
	} else {
		AUTO_FREE char *explanation = replay_explain_no_samples(profile->replay);

		error("%s", explanation);
	}
	return NULL;
}

/*
 * A chain need not start where the sample was. It may be missing or hold only the user's part; or, with a precise
 * event, start a few instructions on in the same function, whose place the sample's frame then takes.
 */
u32 profile_callers_of(const struct profile *profile, const struct row *row)
{
	if (row->key.stack == NO_STACK)
		return NO_STACK;

	const struct frame *frames = profile->replay->frames.table.at, *own = &frames[row->key.frame];
	const struct stack_node *top = &profile->tally.stacks.nodes.at[row->key.stack];
	bool same = top->key.item == row->key.frame || (own->symbol && frames[top->key.item].symbol == own->symbol);

	return same ? top->key.parent : row->key.stack;
}

void profile_release(struct profile *profile)
{
	if (profile->has_parent_pattern)
		regfree(&profile->parent_pattern);
	vec_release(&profile->shown);
	vec_release(&profile->order);
	field_columns_release(&profile->fields);
	tally_release(&profile->tally);
	forget_names(profile);
}
