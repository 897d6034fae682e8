#include "session/filter.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <ctype.h>

static int add_lines(struct filter *filter, const char *path, string_vec *names)
{
	AUTO_BUFFER text = {0};

	if (buffer_add_file(&text, path))
		return error_errno("cannot read the list in %s", path);
	for (char *rest = text.at + bom_length(text.at), *line; (line = strsep(&rest, "\r\n"));) {
		size_t length = strlen(line += strspn(line, " \t"));

		while (length && isblank((u8)line[length - 1]))
			length--;
		if (length)
			vec_push(names, arena_copy(&filter->arena, line, length));
	}
	return 0;
}

static int parse_names(struct filter *filter, const char *list, string_vec *names)
{
	AUTO_VEC string_vec items = {0};

	if (list)
		split_list(&filter->arena, list, &items);
	vec_each (item, &items) {
		const char *path = after_prefix(*item, "file://");

		if (!path)
			vec_push(names, *item);
		else if (add_lines(filter, path, names))
			return -1;
	}
	vec_each (name, names)
		*name = arena_printable(&filter->arena, *name);
	return 0;
}

static int parse_ids(struct filter *filter, const char *option, const char *list, int_vec *ids)
{
	AUTO_VEC string_vec items = {0};
	u64 id;

	if (parse_names(filter, list, &items))
		return -1;
	vec_each (item, &items) {
		if (!parse_u64(*item, 10, &id) || id > INT32_MAX)
			return error("%s takes numbers separated by commas, not '%s'", option, *item);
		vec_push(ids, (int)id);
	}
	return 0;
}

/* "SECONDS[.FRACTION]", or nothing, which leaves `time` alone. A double could not hold the nanoseconds. */
static bool take_seconds(const char **text, u64 *time)
{
	char *end;

	if (!isdigit((u8) * *text))
		return true;
	if (__builtin_mul_overflow(strtoull(*text, &end, 10), NS_PER_SECOND, time))
		return false;
	if (*end == '.')
		for (u64 unit = NS_PER_SECOND / 10; isdigit((u8) * ++end); unit /= 10)
			*time += unit * (u64)(*end - '0');
	*text = end;
	return true;
}

static bool parse_absolute_times(struct filter *filter, const char *text)
{
	while (*text) {
		struct time_range range = {0, UINT64_MAX};

		if (!take_seconds(&text, &range.first))
			return false;
		if (*text == ',' && (text++, !take_seconds(&text, &range.last)))
			return false;
		range.last = range.last ? range.last : UINT64_MAX;
		if ((*text && *text != ' ') || range.first > range.last)
			return false;
		vec_push(&filter->times, range);
		text += strspn(text, " ");
	}
	return true;
}

static bool take_percent(const char **text, double *percent)
{
	char *end;

	*percent = strtod(*text, &end);
	if (end == *text || *end != '%')
		return false;
	*text = end + 1;
	return true;
}

/* "10%/2" is the second tenth, "0%-10%" the first, and so is "10%". */
static bool parse_relative_times(struct filter *filter, const char *text, struct time_range whole)
{
	double length = (double)(whole.last - whole.first);

	do {
		double from = 0, to;
		char *end;

		if (!take_percent(&text, &to))
			return false;
		if (*text == '-') {
			from = to;
			text++;
			if (!take_percent(&text, &to))
				return false;
		} else if (*text == '/') {
			double slice = (double)strtoul(text + 1, &end, 10);

			from = to * (slice - 1);
			to *= slice;
			text = end;
		}
		if (!(from >= 0 && from < to && to <= 100))
			return false;
		vec_push(&filter->times, {whole.first + (u64)(length * from / 100),
					  to < 100 ? whole.first + (u64)(length * to / 100) - 1 : whole.last});
	} while (*text++ == ',');
	return !text[-1];
}

bool recorded_time_range(const struct recording *recording, struct time_range *whole)
{
	struct cursor times = recording_feature(recording, FEATURE_SAMPLE_TIME);

	whole->first = cursor_u64(&times);
	whole->last = cursor_u64(&times);
	return whole->last && whole->first <= whole->last && whole->last <= INT64_MAX;
}

static int parse_times(struct filter *filter, const char *text, const struct recording *recording)
{
	struct time_range whole = {0};

	if (strchr(text, '%') && !recorded_time_range(recording, &whole))
		return error("--time in percent needs the times of the first and last sample, which this recording "
			     "does not state; give seconds, as 'perf script' shows them");
	if (strchr(text, '%') ? parse_relative_times(filter, text, whole) : parse_absolute_times(filter, text))
		return 0;
	return error("--time takes 'START,STOP' in seconds (either may be left out), '10%%/2' or '0%%-10%%', not '%s'",
		     text);
}

int filter_init(struct filter *filter, const struct filter_options *options, const struct recording *recording)
{
	*filter = (struct filter){.hide_kernel = options->hide_kernel, .hide_user = options->hide_user};
	if (options->cpus && !parse_cpu_list(options->cpus, &filter->cpus))
		return error("-C takes a list of CPUs such as 0,2-3, not '%s'", options->cpus);
	vec_each (event, &recording->events)
		if (options->cpus && !event_is_dummy(*event) && !((*event)->attr.sample_type & PERF_SAMPLE_CPU))
			return error(
				"the samples do not say which CPU they ran on; record with --sample-cpu to use -C");
	if (parse_names(filter, options->comms, &filter->comms) || parse_names(filter, options->dsos, &filter->dsos) ||
	    parse_names(filter, options->symbols, &filter->symbols) ||
	    parse_ids(filter, "--pid", options->pids, &filter->pids) ||
	    parse_ids(filter, "--tid", options->tids, &filter->tids))
		return -1;
	return options->time ? parse_times(filter, options->time, recording) : 0;
}

void filter_release(struct filter *filter)
{
	vec_release(&filter->comms);
	vec_release(&filter->dsos);
	vec_release(&filter->symbols);
	vec_release(&filter->pids);
	vec_release(&filter->tids);
	vec_release(&filter->cpus);
	vec_release(&filter->times);
	arena_release(&filter->arena);
}

bool filter_admits_moment(const struct filter *filter, const struct sample *sample)
{
	if (filter->cpus.count && !int_vec_has(&filter->cpus, sample->cpu))
		return false;
	vec_each (range, &filter->times)
		if (sample->time >= range->first && sample->time <= range->last)
			return true;
	return !filter->times.count;
}

static bool lists(const string_vec *names, const char *name)
{
	vec_each (listed, names)
		if (string_equal(*listed, name))
			return true;
	return false;
}

bool filter_admits_comm(const struct filter *filter, const char *comm)
{
	return !filter->comms.count || lists(&filter->comms, comm);
}

bool filter_admits_thread(const struct filter *filter, const struct threads *threads, const struct thread *thread)
{
	return filter_admits_comm(filter, threads_comm(threads, thread->comm)) &&
	       (!filter->pids.count || int_vec_has(&filter->pids, thread->process->pid)) &&
	       (!filter->tids.count || int_vec_has(&filter->tids, thread->tid));
}

static bool lists_symbol(const string_vec *names, struct symbol *symbol)
{
	vec_each (name, names)
		if (symbol_is_called(symbol, *name))
			return true;
	return false;
}

bool filter_admits_code(const struct filter *filter, const struct dso *dso, struct symbol *symbol)
{
	if (dso->level == 'k' ? filter->hide_kernel : filter->hide_user)
		return false;
	if (filter->dsos.count && !lists(&filter->dsos, dso->short_name) && !lists(&filter->dsos, dso->long_name) &&
	    !(dso->level == 'k' && lists(&filter->dsos, "[kernel]")))
		return false;
	return !filter->symbols.count || (symbol && lists_symbol(&filter->symbols, symbol));
}
