#include "export/formats.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "data/destination.h"

static const struct format formats[] = {
	{"html", ".html", page_write, .moments = true, .compares = true},
	{"svg", ".svg", svg_write, .by_name = true, .with_threads = true, .compares = true},
	{"folded", ".folded", folded_write, .by_name = true, .with_threads = true},
	{"pprof", ".pb.gz", pprof_write, .lines = true, .is_binary = true},
	{"firefox", ".json.gz", firefox_write, .moments = true, .is_binary = true},
};

const struct format *format_for(const char *name, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (name ? string_equal(name, formats[i].name) : ends_with(path, formats[i].ending))
			return &formats[i];
	return NULL;
}

static int save(const struct format *format, const struct exported *exported, const char *path)
{
	AUTO(destination_close) struct destination destination;

	if (destination_open(&destination, path))
		return -1;

	AUTO_OUTPUT output = {.file = &destination.fd};

	format->write(&output, exported);
	output_flush(&output);
	return output.file_error ? destination_complain(&destination, output.file_error) :
				   destination_publish(&destination);
}

int format_save(const struct format *format, const struct exported *exported, const char *path)
{
	progress_clear(&exported->histogram->profile->replay->progress);
	if (!string_equal(path, "-"))
		return save(format, exported, path);
	if (format->is_binary && isatty(STDOUT_FILENO))
		return error("the %s format is not text: pipe '-o -' into another command, or name a file",
			     format->name);

	AUTO_OUTPUT output = {.unpaged = true};

	format->write(&output, exported);
	return 0;
}

char *exported_title(const struct exported *exported)
{
	struct replay *replay = exported->histogram->profile->replay;
	const struct tally *tally = &exported->histogram->profile->tally;
	struct buffer title = {0};
	AUTO_VEC u64_vec periods = {0}; /* by comm */
	size_t hottest = 0, commands = 0;

	vec_grow_zeroed(&periods, replay->session.threads.comms.items.count);
	vec_each (row, &tally->rows)
		if (histogram_admits_row(exported->histogram, table_id(&tally->rows, row)))
			periods.at[tally->circumstances.at[row->key.circumstance].key.comm] += row->weight.period;
	for (size_t comm = 0; comm < periods.count; comm++) {
		hottest = periods.at[comm] > periods.at[hottest] ? comm : hottest;
		commands += periods.at[comm] > 0;
	}
	buffer_add_printable(&title, commands ? threads_comm(&replay->session.threads, (u32)hottest) :
						path_basename(reader_name(replay->reader)));
	if (commands > 1)
		buffer_add_format(&title, " and %zu more", commands - 1);
	return buffer_string(&title);
}

static int export_view(const struct export_options *options, const struct profile *profile, const struct view *view)
{
	const struct format *format = options->format;
	AUTO(histogram_release) struct histogram histogram;
	AUTO(flame_release) struct flame flame = {format->by_name, format->with_threads};
	AUTO(sources_release)
	struct sources sources = {options->source ? *options->source : (struct source_options){0}};
	AUTO_INTERNER included = {0};
	AUTO_FREE char *lead = string_format("%s has", options->output);

	histogram_build(&histogram, profile, view);
	flame_add(&flame, &(struct flame_source){&histogram});
	flame_finish(&flame);
	if (!flame.nodes.at[FLAME_ROOT].total[0])
		return error("no sample of %s passes the filters, so nothing was written",
			     reader_name(profile->replay->reader));
	if (format_save(format,
			&(struct exported){&histogram, &flame, NULL, options->source ? &sources : NULL, &included},
			options->output))
		return -1;
	if (profile->views.count > 1 && !options->event)
		notice("%s %s alone; choose another event with --event", lead, view->title);
	if (included.items.count)
		say_included_sources(lead, &included);
	return 0;
}

int export_profile(const struct export_options *options)
{
	struct profile_options settings = {.sort = options->format->with_threads ? "comm" : "overhead",
					   .details = BY_COMM | (options->format->with_threads ? 0 : BY_PID | BY_TID),
					   .grouping = CHOICE_NO,
					   .branches = CHOICE_NO,
					   .inlined = options->inlined == CHOICE_NO ? CHOICE_NO : CHOICE_YES,
					   .max_stack = options->max_stack,
					   .lines = options->format->lines,
					   .moments = options->format->moments};
	AUTO_REPLAY *replay = replay_open(&options->replay);

	if (!replay)
		return -1;
	if (reader_check_output(replay->reader, options->output))
		return -1;

	AUTO(profile_release) struct profile profile;

	if (profile_build(&profile, &settings, replay))
		return -1;

	const struct view *view = profile_view_of(&profile, options->event);
	int status = view ? export_view(options, &profile, view) : -1;

	return replay_finish(replay) | status;
}
