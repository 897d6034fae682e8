#include "profile/columns.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

void site_add_name(struct buffer *text, const struct site *site)
{
	if (site->key.symbol)
		buffer_add_string(text, symbol_name(site->key.symbol));
	else
		buffer_add_format(text, "%#" PRIx64, site->offset);
}

void site_add_line(struct buffer *text, const struct sites *sites, const struct site *site)
{
	if (site->key.file != NO_FILE)
		buffer_add_format(text, "%s:%u", sites->files.files.at[site->key.file].label, site->key.line);
	else
		add_place_without_line(text, site->dso, site->key.symbol,
				       site->key.symbol ? site->address : site->offset);
}

static void add_function(struct buffer *text, const struct site *site, bool verbose)
{
	if (verbose)
		buffer_add_format(text, "%-#18" PRIx64 " %c ", site->offset,
				  !site->key.symbol	  ? '!' :
				  site->dso->level == 'k' ? 'k' :
							    'd');
	buffer_add_format(text, "[%c] ", site->dso->level);
	if (site->key.symbol)
		site_add_name(text, site);
	else
		buffer_add_format(text, "%#.16" PRIx64, site->offset);
}

static const char *dso_name(const struct site *site, bool verbose)
{
	return verbose ? site->dso->long_name : site->dso->short_name;
}

static u64 comm_value(const struct subject *subject)
{
	return subject->circumstance->comm;
}

static void comm_format(struct buffer *text, const struct subject *subject)
{
	buffer_add_string(text, threads_comm(subject->threads, subject->circumstance->comm));
}

static u64 thread_value(const struct subject *subject)
{
	return (u64)subject->circumstance->tid << 32 | subject->circumstance->comm;
}

static void thread_format(struct buffer *text, const struct subject *subject)
{
	buffer_add_format(text, "%7d:", subject->circumstance->tid);
	comm_format(text, subject);
}

static u64 process_value(const struct subject *subject)
{
	return (u64)subject->circumstance->pid;
}

static void process_format(struct buffer *text, const struct subject *subject)
{
	buffer_add_format(text, "%7d:", subject->circumstance->pid);
	comm_format(text, subject);
}

static u64 cpu_value(const struct subject *subject)
{
	return (u64)subject->circumstance->cpu;
}

static void cpu_format(struct buffer *text, const struct subject *subject)
{
	buffer_add_format(text, "%.3d", subject->circumstance->cpu);
}

static u64 time_value(const struct subject *subject)
{
	return subject->circumstance->time;
}

static void time_format(struct buffer *text, const struct subject *subject)
{
	buffer_add_seconds(text, subject->circumstance->time, 0, subject->nanoseconds);
}

/* Two builds of one file share a line; their functions do not. */
static u64 dso_value(const struct subject *subject)
{
	return subject->site->dso->path_id;
}

static void dso_format(struct buffer *text, const struct subject *subject)
{
	buffer_add_string(text, dso_name(subject->site, subject->verbose));
}

static u64 symbol_value(const struct subject *subject)
{
	return subject->site->function;
}

static void symbol_format(struct buffer *text, const struct subject *subject)
{
	add_function(text, subject->site, subject->verbose);
}

static u64 line_value(const struct subject *subject)
{
	const struct site *site = subject->site;

	return site->key.file == NO_FILE ? ~(u64)table_id(&subject->sites->table, site) :
					   (u64)site->key.file << 32 | site->key.line;
}

static void line_format(struct buffer *text, const struct subject *subject)
{
	site_add_line(text, subject->sites, subject->site);
}

static u64 file_value(const struct subject *subject)
{
	return subject->site->key.file;
}

static void file_format(struct buffer *text, const struct subject *subject)
{
	buffer_add_string(text, subject->site->key.file == NO_FILE ?
					"[unknown]" :
					subject->sites->files.files.at[subject->site->key.file].label);
}

static u64 other_dso_value(const struct subject *subject)
{
	return subject->other_site->dso->path_id;
}

static void other_dso_format(struct buffer *text, const struct subject *subject)
{
	buffer_add_string(text, dso_name(subject->other_site, subject->verbose));
}

static u64 other_symbol_value(const struct subject *subject)
{
	return subject->other_site->function;
}

static void other_symbol_format(struct buffer *text, const struct subject *subject)
{
	add_function(text, subject->other_site, subject->verbose);
}

static u64 parent_value(const struct subject *subject)
{
	return subject->parent ? subject->parent->function : UINT64_MAX;
}

static void parent_format(struct buffer *text, const struct subject *subject)
{
	if (subject->parent)
		site_add_name(text, subject->parent);
	else
		buffer_add_string(text, "[other]");
}

static u64 cycles_value(const struct subject *subject)
{
	return subject->circumstance->branch_cycles;
}

static void cycles_format(struct buffer *text, const struct subject *subject)
{
	if (subject->circumstance->branch_cycles)
		buffer_add_decimal(text, subject->circumstance->branch_cycles, 0, ' ');
	else
		buffer_add_char(text, '-');
}

static u64 mispredict_value(const struct subject *subject)
{
	return subject->circumstance->branch_prediction;
}

static void mispredict_format(struct buffer *text, const struct subject *subject)
{
	buffer_add_string(text, subject->circumstance->branch_prediction == 'M' ? "Y" :
				subject->circumstance->branch_prediction == 'P' ? "N" :
										  "N/A");
}

static u32 part_of_trace(const struct subject *subject, u32 part)
{
	u32 trace = subject->circumstance->trace;

	return subject->fields ? field_keys_part(subject->fields, trace, part) : trace;
}

static void add_part_of_trace(struct buffer *text, const struct subject *subject, u32 part)
{
	buffer_add_string(text, subject->traces->texts.items.at[part_of_trace(subject, part)].bytes);
}

static u64 trace_value(const struct subject *subject)
{
	return part_of_trace(subject, 0);
}

static void trace_format(struct buffer *text, const struct subject *subject)
{
	add_part_of_trace(text, subject, 0);
}

/* An abbreviation means the first column that it fits. */
static const struct column all_columns[] = {
	{"pid", "    Pid:Command", COLUMN_OF_SAMPLE, BY_TID | BY_COMM, thread_value, thread_format, .numeric = true},
	{"comm", "Command", COLUMN_OF_SAMPLE, BY_COMM, comm_value, comm_format},
	{"dso", "Shared Object", COLUMN_OF_SITE, 0, dso_value, dso_format},
	{"symbol", "Symbol", COLUMN_OF_SITE, 0, symbol_value, symbol_format, .is_symbol = true},
	{"parent", "Parent symbol", COLUMN_OF_SAMPLE, BY_STACK, parent_value, parent_format},
	{"cpu", "CPU", COLUMN_OF_SAMPLE, BY_CPU, cpu_value, cpu_format, .numeric = true},
	{"srcline", "Source:Line", COLUMN_OF_SITE, 0, line_value, line_format, .needs_lines = true},
	{"srcfile", "Source File", COLUMN_OF_SITE, 0, file_value, file_format, .needs_lines = true},
	{"time", "Time", COLUMN_OF_SAMPLE, BY_TIME, time_value, time_format, .numeric = true, .least_width = 12},
	{"tid", "    Tid:Command", COLUMN_OF_SAMPLE, BY_TID | BY_COMM, thread_value, thread_format, .numeric = true},
	{"tgid", "   Tgid:Command", COLUMN_OF_SAMPLE, BY_PID | BY_COMM, process_value, process_format, .numeric = true},
	{"trace", "Trace output", COLUMN_OF_SAMPLE, BY_TRACE, trace_value, trace_format},
	{"symbol_daddr", "Data Symbol", COLUMN_OF_SAMPLE, BY_DATA, other_symbol_value, other_symbol_format,
	 .is_symbol = true},
	{"dso_daddr", "Data Object", COLUMN_OF_SAMPLE, BY_DATA, other_dso_value, other_dso_format},
	{"dso_from", "Source Shared Object", COLUMN_OF_SITE, BY_BRANCH, dso_value, dso_format},
	{"dso_to", "Target Shared Object", COLUMN_OF_SAMPLE, BY_BRANCH, other_dso_value, other_dso_format},
	{"symbol_from", "Source Symbol", COLUMN_OF_SITE, BY_BRANCH, symbol_value, symbol_format, .is_symbol = true},
	{"symbol_to", "Target Symbol", COLUMN_OF_SAMPLE, BY_BRANCH, other_symbol_value, other_symbol_format,
	 .is_symbol = true},
	{"mispredict", "Branch Mispredicted", COLUMN_OF_SAMPLE, BY_BRANCH, mispredict_value, mispredict_format},
	{"cycles", "Basic Block Cycles", COLUMN_OF_SAMPLE, BY_BRANCH, cycles_value, cycles_format, .numeric = true},
	{"overhead", "Overhead", COLUMN_OVERHEAD, .least_width = 8},
	{"overhead_children", "Children", COLUMN_CHILDREN, .least_width = 8},
	{"sample", "Samples", COLUMN_SAMPLES, .least_width = 12},
	{"period", "Period", COLUMN_PERIOD, .least_width = 12},
};

const struct column *column_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(all_columns); i++)
		if (string_equal(all_columns[i].name, name))
			return &all_columns[i];
	return NULL;
}

bool columns_have(const column_vec *columns, const char *name)
{
	vec_each (column, columns)
		if (string_equal((*column)->name, name))
			return true;
	return false;
}

u64 column_value(const struct column *column, const struct subject *subject)
{
	return column->field ? part_of_trace(subject, column->field) : column->value(subject);
}

void column_format(const struct column *column, struct buffer *text, const struct subject *subject)
{
	if (column->field)
		add_part_of_trace(text, subject, column->field);
	else
		column->format(text, subject);
}

void field_columns_release(struct field_columns *fields)
{
	field_keys_release(&fields->keys);
	vec_release(&fields->columns);
	arena_release(&fields->arena);
}

static void refuse_key(const char *name, struct traces *traces)
{
	AUTO_BUFFER known = {0};
	AUTO_BUFFER fields = {0};

	for (size_t i = 0; i < ARRAY_SIZE(all_columns); i++)
		buffer_add_format(&known, "%s%s", i ? ", " : "", all_columns[i].name);
	field_keys_list(&fields, traces);
	if (fields.size)
		buffer_add_format(&known, "; and these fields, alone or as EVENT.FIELD:%s", buffer_string(&fields) + 1);
	error("there is no sort key '%s'; the keys are %s", name, buffer_string(&known));
}

static const struct column *column_of_field(const char *name, struct field_columns *fields)
{
	vec_each (column, &fields->columns)
		if (string_equal((*column)->name, name))
			return *column;
	if (fields->columns.count == MOST_FIELD_KEYS) {
		error("at most %d fields can be sort keys; the key trace has them all", MOST_FIELD_KEYS);
		return NULL;
	}

	const struct field_key *key = field_keys_add(&fields->keys, fields->traces, name);

	if (!key) {
		refuse_key(name, fields->traces);
		return NULL;
	}

	struct column *column = arena_alloc(&fields->arena, sizeof(*column));

	*column = (struct column){arena_strdup(&fields->arena, name),
				  arena_printable(&fields->arena, key->name),
				  COLUMN_OF_SAMPLE,
				  BY_FIELDS,
				  .least_width = key->width,
				  .field = (u32)fields->keys.keys.count};
	vec_push(&fields->columns, column);
	return column;
}

static const struct column *column_abbreviated(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(all_columns); i++)
		if (strncasecmp(all_columns[i].name, name, strlen(name)) == 0)
			return &all_columns[i];
	return NULL;
}

int columns_parse(column_vec *columns, const char *list, struct field_columns *fields)
{
	AUTO_FREE char *copy = string_copy(list);

	for (char *rest = copy, *name; (name = strsep(&rest, ", "));) {
		const struct column *column = *name ? column_abbreviated(name) ?: column_of_field(name, fields) : NULL;

		if (*name && !column)
			return -1;
		if (column && !columns_have(columns, column->name))
			vec_push(columns, column);
	}
	return 0;
}
