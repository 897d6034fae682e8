#include "ui/diff-text.h"

#include "base/text.h"
#include "ui/amount.h"
#include "ui/width.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

struct sheet {
	const struct diff_text_options *options;
	const struct compared_event *event;
	const column_vec *keys;
	size_t numbers;	  /* how many columns come before the keys */
	string_vec cells; /* row after row, from the headings on */
	int_vec widths;
	struct arena arena;
};

int diff_text_set_computation(const struct option *option, const char *argument, bool negated)
{
	static const char *const names[] = {"change", "delta", "delta-abs", "ratio"};
	struct diff_text_options *options = option->value;
	AUTO_FREE char *copy = string_copy(negated ? names[0] : argument);
	char *second = strchr(copy, ',');

	for (options->computation = 0; options->computation < ARRAY_SIZE(names); options->computation++)
		if (string_equal(copy, names[options->computation]))
			return 0;
	if (second)
		*second++ = '\0';
	if (second && starts_with(copy, "wdiff:") &&
	    parse_u64(copy + strlen("wdiff:"), 10, &options->factors[BEFORE]) &&
	    parse_u64(second, 10, &options->factors[AFTER]))
		return 0;
	return option_error(option, "takes change, delta, delta-abs, ratio or wdiff:W1,W2, not '%s'", argument);
}

static double share(const struct sheet *sheet, const struct weight weights[SIDES], int side)
{
	return percent_of(weights[side].period, sheet->event->views[side]->total.period);
}

static double computed(const struct sheet *sheet, const struct weight weights[SIDES])
{
	double before = (double)weights[BEFORE].period, after = (double)weights[AFTER].period;
	const u64 *factors = sheet->options->factors;

	switch (sheet->options->computation) {
	case COMPUTE_CHANGE:
		return after - before;
	case COMPUTE_RATIO:
		return before > 0 ? after / before : 0;
	case COMPUTE_WEIGHTED:
		return before > 0 ? after * (double)factors[AFTER] - before * (double)factors[BEFORE] : 0;
	default:
		return share(sheet, weights, AFTER) - share(sheet, weights, BEFORE);
	}
}

/* Upstream's tables end with the lines that have no value: those that are new, then those that are gone. */
static double rank(const struct sheet *sheet, const struct compared_line *line)
{
	enum computation computation = sheet->options->computation;
	double value = computed(sheet, line->weights);

	if (computation != COMPUTE_CHANGE && !line->weights[AFTER].samples)
		return -INFINITY;
	if (computation >= COMPUTE_RATIO && !line->weights[BEFORE].samples)
		return -DBL_MAX;
	return computation == COMPUTE_CHANGE || computation == COMPUTE_DELTA_ABS ? fabs(value) : value;
}

static int by_rank(const void *a, const void *b, void *context)
{
	const struct compared_line *first = a, *second = b;
	const struct sheet *sheet = context;
	int order = COMPARE(rank(sheet, second), rank(sheet, first)) ?:
			    COMPARE(second->weights[BEFORE].period, first->weights[BEFORE].period);

	for (size_t i = 0; !order && i < sheet->keys->count; i++)
		order = first->cells[i] ? strcmp(first->cells[i], second->cells[i]) : 0;
	return order;
}

static PRINTF(2, 3) void add_cell(struct sheet *sheet, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	vec_push(&sheet->cells, arena_strdup(&sheet->arena, text));
}

static struct amount_text amount_of(const struct sheet *sheet, u64 period)
{
	struct amount_text amount = amount_text(period, sheet->event->views[BEFORE]->counts_time);

	if (sheet->options->separator || sheet->options->show_period)
		snprintf(amount.text, sizeof(amount.text), "%" PRIu64, period);
	return amount;
}

static void add_change(struct sheet *sheet, const struct weight weights[SIDES])
{
	u64 before = weights[BEFORE].period, after = weights[AFTER].period;
	double factor = (double)MAX(before, after) / (double)MAX(MIN(before, after), 1);
	bool is_time = sheet->event->views[BEFORE]->counts_time;

	add_cell(sheet, "%s", amount_of(sheet, before).text);
	add_cell(sheet, "%s", amount_of(sheet, after).text);
	add_cell(sheet, "%s%s",
		 after > before ? "+" :
		 after < before ? "-" :
				  "",
		 amount_of(sheet, MAX(before, after) - MIN(before, after)).text);
	if (change_is_noise(weights, sheet->event->views))
		add_cell(sheet, "~ noise");
	else if (!before || !after)
		add_cell(sheet, before ? "gone" : "new");
	else
		add_cell(sheet, "%.*fx %s", factor < 10 ? 2 : 0, factor,
			 after > before ? (is_time ? "slower" : "more") : (is_time ? "faster" : "fewer"));
}

static void add_period(struct sheet *sheet, const struct weight weights[SIDES], int side)
{
	if (sheet->options->show_period)
		add_cell(sheet, "%.*" PRIu64, side == BEFORE, weights[side].period);
}

static void add_upstream_numbers(struct sheet *sheet, const struct weight weights[SIDES])
{
	enum computation computation = sheet->options->computation;
	bool is_share = computation == COMPUTE_DELTA || computation == COMPUTE_DELTA_ABS;

	if (weights[BEFORE].samples)
		add_cell(sheet, "%.2f%%", share(sheet, weights, BEFORE));
	else
		add_cell(sheet, "%s", "");
	add_period(sheet, weights, BEFORE);
	if (!weights[AFTER].samples)
		add_cell(sheet, "%s", "");
	else if (is_share)
		add_cell(sheet, "%+.2f%%", computed(sheet, weights));
	else if (!weights[BEFORE].samples)
		add_cell(sheet, "N/A");
	else
		add_cell(sheet, "%.*f", computation == COMPUTE_RATIO ? 6 : 0, computed(sheet, weights));
	add_period(sheet, weights, AFTER);
}

static void add_heading(struct sheet *sheet, const char *heading, int least_width)
{
	add_cell(sheet, "%s", heading);
	vec_push(&sheet->widths, least_width);
}

static void add_headings(struct sheet *sheet)
{
	static const char *const headings[] = {NULL, "Delta", "Delta Abs", "Ratio", "Weighted diff"};
	enum computation computation = sheet->options->computation;

	if (computation == COMPUTE_CHANGE) {
		add_heading(sheet, "Before", 8);
		add_heading(sheet, "After", 8);
		add_heading(sheet, "Change", 9);
		add_heading(sheet, "Verdict", 12);
	}
	for (int side = 0; computation != COMPUTE_CHANGE && side < SIDES; side++) {
		add_heading(sheet, side == BEFORE ? "Baseline" : headings[computation],
			    side == AFTER && computation >= COMPUTE_RATIO ? 14 : 7);
		if (sheet->options->show_period)
			add_heading(sheet, side == BEFORE ? "Base period" : "Period", 14);
	}
	sheet->numbers = sheet->widths.count;
	vec_each (key, sheet->keys)
		if (!column_is_weight(*key))
			add_heading(sheet, (*key)->heading, 0);
}

static void add_line(struct sheet *sheet, const struct compared_line *line)
{
	const struct diff_text_options *options = sheet->options;

	if ((options->baseline_only && !line->weights[BEFORE].samples) ||
	    MAX(share(sheet, line->weights, BEFORE), share(sheet, line->weights, AFTER)) < options->percent_limit)
		return;
	(options->computation == COMPUTE_CHANGE ? add_change : add_upstream_numbers)(sheet, line->weights);
	for (size_t i = 0; i < sheet->keys->count; i++)
		if (line->cells[i])
			vec_push(&sheet->cells, line->cells[i]);
}

static void print_row(struct buffer *text, const struct sheet *sheet, const char *const *cells, const char *margin)
{
	const char *separator = sheet->options->separator;

	buffer_add_string(text, margin);
	for (size_t i = 0; i < sheet->widths.count; i++) {
		int room = separator || !cells ? 0 : sheet->widths.at[i] - text_columns(cells[i]);

		buffer_add_string(text, !i ? "" : separator ? separator : "  ");
		buffer_add_repeated(text, cells ? ' ' : '.',
				    !cells	       ? sheet->widths.at[i] :
				    i < sheet->numbers ? room :
							 0);

		size_t start = text->size;

		buffer_add_string(text, cells ? cells[i] : "");
		buffer_mask_separator(text, start, separator, '.');
		buffer_add_repeated(text, ' ', i >= sheet->numbers && i + 1 < sheet->widths.count ? room : 0);
	}
	buffer_add_char(text, '\n');
}

static void print_totals(struct buffer *text, struct sheet *sheet, const struct comparison *comparison)
{
	const struct weight *totals = sheet->event->totals;

	add_change(sheet, totals);
	sheet->cells.count -= 4;

	const char *const *cells = sheet->cells.at + sheet->cells.count;

	for (int side = 0; side < SIDES; side++)
		buffer_add_format(
			text, "# %s %s in %" PRIu64 " samples (%s)\n",
			side == BEFORE ? "Before:" : "After: ", cells[side], totals[side].samples,
			arena_printable(&sheet->arena, reader_name(comparison->profiles[side]->replay->reader)));
	buffer_add_format(text, "# Change: %s, %s\n#\n", cells[2], cells[3]);
}

static void print_event(struct output *output, const struct comparison *comparison, struct compared_event *event,
			const struct diff_text_options *options)
{
	struct sheet sheet = {options, event, &comparison->profiles[BEFORE]->order};

	if (event->lines.count)
		qsort_r(event->lines.at, event->lines.count, vec_item_size(&event->lines), by_rank, &sheet);
	add_headings(&sheet);
	vec_each (line, &event->lines)
		add_line(&sheet, line);
	for (size_t i = 0; i < sheet.cells.count; i++) {
		int *width = &sheet.widths.at[i % sheet.widths.count], needed = text_columns(sheet.cells.at[i]);

		*width = MAX(*width, needed);
	}
	if (!options->quiet) {
		buffer_add_format(&output->text, "%s# Event '%s'\n#\n", event == comparison->events.at ? "" : "\n",
				  event->views[BEFORE]->title);
		if (options->computation == COMPUTE_CHANGE)
			print_totals(&output->text, &sheet, comparison);
		print_row(&output->text, &sheet, sheet.cells.at, "# ");
	}
	if (!options->quiet && !options->separator) {
		print_row(&output->text, &sheet, NULL, "# ");
		buffer_add_string(&output->text, "#\n");
	}
	for (size_t first = sheet.widths.count; first < sheet.cells.count; first += sheet.widths.count) {
		print_row(&output->text, &sheet, sheet.cells.at + first, options->separator ? "" : "  ");
		output_flush_if_full(output);
	}
	vec_release(&sheet.cells);
	vec_release(&sheet.widths);
	arena_release(&sheet.arena);
}

void diff_text_print(struct output *output, struct comparison *comparison, const struct diff_text_options *options)
{
	vec_each (event, &comparison->events)
		print_event(output, comparison, event, options);
}
