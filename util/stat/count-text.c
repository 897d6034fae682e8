#include "stat/count-text.h"

#include "base/json.h"
#include "base/text.h"
#include "stat/metrics.h"

enum { UNIT_WIDTH = 4, NAME_WIDTH = 32, METRIC_WIDTH = 35 };

static const struct layout {
	const char *key, *prefix, *titles;
	int label_width; /* below 0 for left-aligned */
	int cpus_width;	 /* 0 for no such column */
} layouts[] = {
	[SPLIT_NONE] = {NULL, "", ""},
	[SPLIT_CPU] = {"cpu", "CPU", " CPU       ", -7},
	[SPLIT_CORE] = {"core", "", " core            cpus", -15, 4},
	[SPLIT_SOCKET] = {"socket", "", " socket cpus", -6, 4},
	[SPLIT_THREAD] = {"thread", "", "             comm-pid     ", 22},
};

static const char *const absences[] = {
	[NOT_COUNTED] = "<not counted>",
	[NOT_SUPPORTED] = "<not supported>",
	[NOT_PERMITTED] = "<not permitted>",
};

struct line {
	const struct stat_options *options;
	const struct layout *layout;
	const char *time; /* NULL without -I */
	int unit_width;

	const char *label, *name, *unit, *cgroup;
	const char *absence; /* instead of `value` */
	u32 cpus;
	double value, spread, share; /* the last two in percent */
	int decimals;
	u64 running;
	struct metric metric;
};

static bool has_spread(const struct line *line)
{
	return line->options->runs > 1;
}

static void add_padded(struct buffer *out, const char *text, int width)
{
	AUTO_ARENA arena = {0};

	buffer_add_format(out, "%*s", width, arena_printable(&arena, text));
}

static void add_metric(struct buffer *out, const struct metric *metric)
{
	size_t start = out->size;

	if (metric->unit && metric->kind == METRIC_RATE)
		buffer_add_format(out, " # %8.3f %s", metric->value, metric->unit);
	else if (metric->unit)
		buffer_add_format(out, " # %7.2f%c %s", metric->value, metric->kind == METRIC_PERCENT ? '%' : ' ',
				  metric->unit);
	buffer_add_repeated(out, ' ', METRIC_WIDTH - (ptrdiff_t)(out->size - start));
}

static void add_for_people(struct buffer *out, const struct line *line)
{
	if (line->time)
		buffer_add_format(out, "%16s ", line->time);
	if (line->layout->key) {
		buffer_add_string(out, line->layout->prefix);
		add_padded(out, line->label, line->layout->label_width);
		buffer_add_char(out, ' ');
	}
	if (line->layout->cpus_width)
		buffer_add_format(out, "%*u ", line->layout->cpus_width, line->cpus);
	if (line->absence)
		buffer_add_format(out, "%18s ", line->absence);
	else
		buffer_add_format(out, "%'18.*f ", line->decimals, line->value);
	add_padded(out, line->unit, -line->unit_width - 1);
	add_padded(out, line->name, -NAME_WIDTH);
	if (line->cgroup) {
		buffer_add_char(out, ' ');
		buffer_add_printable(out, line->cgroup);
	}
	add_metric(out, &line->metric);
	if (line->spread > 0)
		buffer_add_format(out, "  ( +-%6.2f%% )", line->spread);
	if (line->share < 99.995)
		buffer_add_format(out, "  (%.2f%%)", line->share);
}

static void add_field(struct buffer *out, const char *text, const char *separator)
{
	size_t start = out->size;

	buffer_add_printable(out, text);
	buffer_mask_separator(out, start, separator, *separator == '_' ? '.' : '_');
	buffer_add_string(out, separator);
}

static void add_separated(struct buffer *out, const struct line *line)
{
	const char *separator = line->options->separator;

	if (line->time)
		buffer_add_format(out, "%16s%s", line->time, separator);
	if (line->layout->key) {
		buffer_add_string(out, line->layout->prefix);
		add_field(out, line->label, separator);
	}
	if (line->layout->cpus_width)
		buffer_add_format(out, "%u%s", line->cpus, separator);
	if (line->absence)
		buffer_add_format(out, "%s%s", line->absence, separator);
	else
		buffer_add_format(out, "%.*f%s", line->decimals, line->value, separator);
	add_field(out, line->unit, separator);
	add_field(out, line->name, separator);
	if (line->cgroup)
		add_field(out, line->cgroup, separator);
	if (has_spread(line))
		buffer_add_format(out, "%.2f%%%s", line->spread, separator);
	buffer_add_format(out, "%" PRIu64 "%s%.2f%s", line->running, separator, line->share, separator);
	if (line->metric.unit)
		buffer_add_format(out, "%.*f", line->metric.kind == METRIC_RATE ? 3 : 2, line->metric.value);
	buffer_add_format(out, "%s%s", separator, line->metric.unit ?: "");
}

static void add_member(struct buffer *out, const char *key, const char *text)
{
	buffer_add_format(out, "\"%s\" : ", key);
	json_add_string(out, text);
	buffer_add_char(out, ' ');
}

static void add_json(struct buffer *out, const struct line *line)
{
	AUTO_FREE char *value = string_format("%f", line->value);

	buffer_add_char(out, '{');
	if (line->time)
		buffer_add_format(out, "\"interval\" : %s, ", line->time);
	if (line->layout->key)
		add_member(out, line->layout->key, line->label);
	if (line->layout->cpus_width)
		buffer_add_format(out, "\"aggregate-number\" : %u, ", line->cpus);
	add_member(out, "counter-value", line->absence ?: value);
	add_member(out, "unit", line->unit);
	add_member(out, "event", line->name);
	if (line->cgroup)
		add_member(out, "cgroup", line->cgroup);
	if (has_spread(line))
		buffer_add_format(out, "\"variance\" : %.2f, ", line->spread);
	buffer_add_format(out,
			  "\"event-runtime\" : %" PRIu64
			  ", \"pcnt-running\" : %.2f, \"metric-value\" : %f, \"metric-unit\" : \"%s\"}",
			  line->running, line->share, line->metric.value, line->metric.unit ?: "");
}

/* `line` has what all lines share. */
static void add_line(struct buffer *out, const struct counts *counts, const struct stat_event *event, size_t row,
		     struct line line)
{
	const struct count *count = count_of(counts, event, row);
	bool is_clock = attr_is_clock(&event->attr);
	double scale = is_clock ? 1.0 / NS_PER_MS : event->spec->scale != 0 ? event->spec->scale : 1;

	/* An event that exists on none of the CPUs still gets one line. */
	if ((!count->counters && counts->rows.labels.count > 1) ||
	    (event->optional && event->access == ACCESS_UNSUPPORTED))
		return;
	line.label = counts->rows.labels.at[row];
	line.name = event->name;
	line.unit = is_clock ? "msec" : event->spec->unit ?: "";
	line.cgroup = event->spec->cgroup ?: counts->options->events.with_cgroup ? "" : NULL;
	line.absence = absences[count_outcome(event, count)];
	line.cpus = count->counters;
	line.value = count->mean.value * scale;
	line.decimals = scale == (double)(u64)scale ? 0 : 2;
	line.spread = !line.absence && count->mean.value > 0 ? 100 * mean_error(&count->mean) / count->mean.value : 0;
	line.share = count->enabled ? percent_of(count->watched, count->enabled) : 100;
	line.running = count->running / counts->elapsed.count;
	line.metric = metric_of(counts, event, row);
	if (line.options->json)
		add_json(out, &line);
	else if (line.options->separator)
		add_separated(out, &line);
	else
		add_for_people(out, &line);
	buffer_add_char(out, '\n');
}

struct ranked_row {
	double value;
	size_t row;
};

static int highest_first(const void *a, const void *b)
{
	const struct ranked_row *first = a, *second = b;

	return COMPARE(second->value, first->value) ?: COMPARE(first->row, second->row);
}

static void add_event_lines(struct buffer *out, const struct counts *counts, const struct stat_event *event,
			    const struct line *shared)
{
	AUTO_VEC VEC(struct ranked_row) rows = {0};

	for (size_t row = 0; row < counts->rows.labels.count; row++)
		vec_push(&rows, {count_of(counts, event, row)->mean.value, row});
	if (counts->options->split == SPLIT_THREAD)
		vec_sort(&rows, highest_first);
	vec_each (ranked, &rows)
		add_line(out, counts, event, ranked->row, *shared);
}

void count_lines_add(struct buffer *out, const struct counts *counts, u64 time)
{
	const struct stat_options *options = counts->options;
	AUTO_FREE char *seconds = string_format("%" PRIu64 ".%09" PRIu64, time / NS_PER_SECOND, time % NS_PER_SECOND);
	struct line shared = {options, &layouts[options->split], options->interval_ms ? seconds : NULL, UNIT_WIDTH};

	/* Separated fields keep their places. */
	if (counts->sums_intervals)
		shared.time = options->separator ? "summary" : NULL;
	vec_each (event, &counts->events)
		shared.unit_width = MAX(shared.unit_width, (int)strlen(event->spec->unit ?: ""));
	if (shared.layout->cpus_width) {
		for (size_t row = 0; row < counts->rows.labels.count; row++)
			vec_each (event, &counts->events)
				add_line(out, counts, event, row, shared);
	} else {
		vec_each (event, &counts->events)
			add_event_lines(out, counts, event, &shared);
	}
}

void count_titles_add(struct buffer *out, enum split split)
{
	buffer_add_format(out, "#           time%s             counts unit events\n", layouts[split].titles);
}
