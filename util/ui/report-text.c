#include "ui/report-text.h"

#include "base/text.h"
#include "profile/hierarchy.h"
#include "ui/graph-text.h"
#include "ui/width.h"

#include <stdio.h>

enum { LEVEL_INDENT = 3 };

struct shown_column {
	const struct column *column;
	const char *heading;
	size_t cell; /* its position among an entry's cells */
	ptrdiff_t width;
};

struct table {
	struct output *output;
	const struct report_text_options *options;
	const struct histogram *histogram;
	VEC(struct shown_column) columns;
	VEC(struct shown_column) levels; /* the keys of a hierarchy, which are then not among the columns */
	const char *gap;
};

/* The one name that a filter allows in this column, which then says nothing; or NULL. */
static const char *sole_name(const struct profile *profile, const struct column *column)
{
	const struct filter *filter = &profile->replay->filter;
	const string_vec *names = string_equal(column->name, "comm")   ? &filter->comms :
				  string_equal(column->name, "dso")    ? &filter->dsos :
				  string_equal(column->name, "symbol") ? &filter->symbols :
									 NULL;

	return names && names->count == 1 && !string_equal(names->at[0], "[kernel]") ? names->at[0] : NULL;
}

static bool is_elided(const struct profile *profile, const struct column *column)
{
	vec_each (other, &profile->shown)
		if (!column_is_weight(*other) && !sole_name(profile, *other))
			return sole_name(profile, column);
	return false;
}

/* Whether the column is a field of other events than these. */
static bool is_foreign(const struct histogram *histogram, const struct column *column)
{
	const struct profile *profile = histogram->profile;

	for (size_t event = 0; column->field && event < profile->replay->recording->events.count; event++)
		if (histogram->view->member_of[event] != NOT_IN_VIEW &&
		    field_key_in(&profile->fields.keys.keys.at[column->field - 1], event))
			return false;
	return column->field;
}

static bool is_right_aligned(const struct column *column)
{
	return column_is_weight(column) || column->field;
}

static void lay_out(struct table *table)
{
	const struct histogram *histogram = table->histogram;
	const struct profile *profile = histogram->profile;

	vec_each (each, &profile->shown) {
		const struct column *column = *each;
		struct shown_column shown = {column, profile_heading(profile, column), profile_cell_of(profile, column),
					     column->least_width};

		if ((!table->options->keeps_columns && is_elided(profile, column)) || is_foreign(histogram, column))
			continue;
		if (column_is_weight(column))
			shown.width *= histogram->view->members;
		shown.width = MAX(shown.width, text_columns(shown.heading));
		for (size_t i = 0; !column_is_weight(column) && i < histogram->lines.count; i++) {
			ptrdiff_t width = text_columns(histogram->lines.at[i]->cells[shown.cell]);

			shown.width = MAX(shown.width, width);
		}
		if (table->options->hierarchy && !column_is_weight(column))
			vec_push(&table->levels, shown);
		else
			vec_push(&table->columns, shown);
	}
}

void report_text_add_samples(struct buffer *text, const struct view *view, u64 samples)
{
	const char *unit = " KMG";

	for (; samples > 1000 && unit[1]; unit++)
		samples /= 1000;
	buffer_add_format(text, "Samples: %" PRIu64 "%c of event%s '%s'", samples, *unit, view->members > 1 ? "s" : "",
			  view->title);
}

static void add_totals(struct buffer *text, const struct view *view)
{
	buffer_add_string(text, "# ");
	report_text_add_samples(text, view, view->total.samples);
	buffer_add_format(text, "\n# Event count (approx.): %" PRIu64 "\n#\n", view->total.period);
}

static ptrdiff_t indent_of_last_level(const struct table *table)
{
	return LEVEL_INDENT * ((ptrdiff_t)table->levels.count - 1);
}

static void add_hierarchy_headings(const struct table *table)
{
	struct buffer *text = &table->output->text;
	ptrdiff_t widest = 0;

	add_totals(text, table->histogram->view);

	size_t start = text->size;

	buffer_add_char(text, '#');
	buffer_add_repeated(text, ' ', indent_of_last_level(table));
	vec_each (shown, &table->columns)
		buffer_add_format(text, "%s%*s", shown == table->columns.at ? " " : table->gap, (int)shown->width,
				  shown->heading);

	size_t keys_start = text->size;

	vec_each (level, &table->levels) {
		buffer_add_format(text, "%s%s", level == table->levels.at ? table->gap : " / ",
				  level->heading + strspn(level->heading, " "));
		widest = MAX(widest, LEVEL_INDENT * (level - table->levels.at) + level->width);
	}
	widest = MAX(widest, (ptrdiff_t)(text->size - keys_start - strlen(table->gap)));
	buffer_add_string(text, "\n# ");
	buffer_add_repeated(text, '.', (ptrdiff_t)(keys_start - start - strlen("# ")));
	buffer_add_string(text, table->gap);
	buffer_add_repeated(text, '.', widest);
	buffer_add_string(text, "\n#\n");
}

static void add_headings(const struct table *table)
{
	struct buffer *text = &table->output->text;

	add_totals(text, table->histogram->view);
	vec_each (shown, &table->columns)
		buffer_add_format(text, "%s%*s", shown == table->columns.at ? "# " : table->gap,
				  (int)(is_right_aligned(shown->column) ? shown->width : -shown->width),
				  shown->heading);
	buffer_add_char(text, '\n');
	if (table->options->separator)
		return;
	vec_each (shown, &table->columns) {
		buffer_add_string(text, shown == table->columns.at ? "# " : table->gap);
		buffer_add_repeated(text, '.', shown->width);
	}
	buffer_add_string(text, "\n#\n");
}

/* Returns the width that it took. */
static ptrdiff_t add_weights(const struct table *table, const struct column *column, const struct entry *entry)
{
	const struct view *view = table->histogram->view;
	int width = table->options->separator ? 0 : column->least_width - 1;
	ptrdiff_t used = 0;

	for (u32 member = 0; member < view->members; member++) {
		u64 weight = entry_weight(entry, column->kind, member);
		bool share = column->kind == COLUMN_CHILDREN || column->kind == COLUMN_OVERHEAD;
		double percent = share ? percent_of(weight, view->totals[member].period) : 0;
		char cell[48];

		if (share)
			used += snprintf(cell, sizeof(cell), " %*.2f%%", MAX(width - 1, 0), percent);
		else
			used += snprintf(cell, sizeof(cell), " %*" PRIu64, width, weight);
		output_add_heat(table->output, percent, cell);
	}
	return used;
}

static ptrdiff_t add_cell(const struct table *table, const struct shown_column *shown, const struct entry *entry)
{
	const char *cell = entry->cells[shown->cell];
	struct buffer *text = &table->output->text;
	const char *separator = table->options->separator;
	ptrdiff_t width = text_columns(cell), padding = is_right_aligned(shown->column) ? shown->width - width : 0;

	buffer_add_repeated(text, ' ', padding);

	size_t start = text->size;

	buffer_add_string(text, cell);
	buffer_mask_separator(text, start, separator, '.');
	return padding + width;
}

static void add_columns(const struct table *table, const struct entry *entry)
{
	struct buffer *text = &table->output->text;

	vec_each (shown, &table->columns) {
		const struct column *column = shown->column;

		if (shown != table->columns.at || !table->options->separator)
			buffer_add_string(text, table->gap);

		ptrdiff_t used =
			column_is_weight(column) ? add_weights(table, column, entry) : add_cell(table, shown, entry);

		if (!column->is_symbol || shown != vec_last(&table->columns))
			buffer_add_repeated(text, ' ', shown->width - used);
	}
}

static bool is_below_limit(const struct table *table, const struct entry *entry)
{
	const struct histogram *histogram = table->histogram;

	return percent_of(entry_period(histogram, entry), histogram->view->totals[0].period) <
	       table->options->percent_limit;
}

static void add_call_graph(const struct table *table, struct call_graph *graph, const struct entry *entry)
{
	if (table->histogram->profile->options.graph.style != GRAPH_NONE)
		graph_text_add(table->output, graph, entry);
	output_flush_if_full(table->output);
}

static void add_level(const struct table *table, struct call_graph *graph, const struct hierarchy_node *parent,
		      const struct shown_column *level)
{
	struct buffer *text = &table->output->text;
	AUTO_VEC hierarchy_node_vec parts = {0};
	AUTO_ARENA arena = {0};

	hierarchy_divide(&parts, &arena, table->histogram, parent, level->column);
	vec_each (part, &parts) {
		if (is_below_limit(table, &part->sum))
			break;
		buffer_add_repeated(text, ' ', LEVEL_INDENT * (level - table->levels.at));
		add_columns(table, &part->sum);
		buffer_add_repeated(text, ' ', indent_of_last_level(table));
		buffer_add_format(text, "%s%s\n", table->gap, part->sum.cells[level->cell]);
		if (level == vec_last(&table->levels))
			add_call_graph(table, graph, part->lines[0]);
		else
			add_level(table, graph, part, level + 1);
	}
}

static void add_lines(const struct table *table, struct call_graph *graph)
{
	const struct histogram *histogram = table->histogram;

	vec_each (line, &histogram->lines) {
		if (table->options->most_lines && (u64)(line - histogram->lines.at) == table->options->most_lines)
			break;
		if (is_below_limit(table, *line))
			continue;
		add_columns(table, *line);
		buffer_add_char(&table->output->text, '\n');
		add_call_graph(table, graph, *line);
	}
}

static void print_view(struct table *table)
{
	const struct histogram *histogram = table->histogram;
	struct call_graph graph;

	lay_out(table);
	if (!table->options->quiet)
		(table->levels.count ? add_hierarchy_headings : add_headings)(table);
	call_graph_init(&graph, histogram);
	if (table->levels.count)
		add_level(table, &graph, &(struct hierarchy_node){.lines = histogram->lines.at, histogram->lines.count},
			  table->levels.at);
	else
		add_lines(table, &graph);
	call_graph_release(&graph);
	buffer_add_string(&table->output->text, "\n\n");
}

static void add_preamble(struct buffer *text, const struct profile *profile, bool header_shown)
{
	static const char *const filtered[] = {"dso", "comm", "symbol"};

	if (!header_shown)
		buffer_add_string(
			text,
			"# To display the perf.data header info, please use --header/--header-only options.\n#\n");
	for (size_t i = 0; i < ARRAY_SIZE(filtered); i++)
		if (columns_have(&profile->shown, filtered[i]) && sole_name(profile, column_named(filtered[i])))
			buffer_add_format(text, "# %s: %s\n", filtered[i],
					  sole_name(profile, column_named(filtered[i])));
	buffer_add_format(text, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", replay_lost_samples(profile->replay));
}

void report_text_print(struct output *output, const struct profile *profile, const struct report_text_options *options)
{
	if (!options->quiet)
		add_preamble(&output->text, profile, options->header);
	vec_each (view, &profile->views) {
		struct histogram histogram;
		struct table table = {output, options, &histogram,
				      .gap = options->separator ? options->separator : "  "};

		histogram_build(&histogram, profile, view);
		print_view(&table);
		vec_release(&table.columns);
		vec_release(&table.levels);
		histogram_release(&histogram);
	}
}
