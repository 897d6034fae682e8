#include "export/diff.h"

#include "base/error.h"

static int draw(const struct diff_options *options, const struct comparison *comparison)
{
	const struct compared_event *event = comparison->events.at;

	if (!event->lines.count)
		return error("no sample of either recording passes the filters, so nothing was written");

	/* A renamed program renames its threads, so those are left out. */
	AUTO(flame_release) struct flame flame = {options->format->by_name};
	struct histogram histograms[SIDES];

	for (int side = 0; side < SIDES; side++) {
		histogram_build(&histograms[side], comparison->profiles[side], event->views[side]);
		flame_add(&flame, &(struct flame_source){&histograms[side], side, comparison->labels[side].at});
	}
	flame_finish(&flame);

	int status =
		format_save(options->format, &(struct exported){&histograms[AFTER], &flame, options->inputs[BEFORE]},
			    options->output);

	for (int side = 0; side < SIDES; side++)
		histogram_release(&histograms[side]);
	return status;
}

static int compare(const struct diff_options *options, const struct profile profiles[SIDES])
{
	AUTO(comparison_release) struct comparison comparison;
	AUTO_OUTPUT output = {0};

	if (comparison_build(&comparison, &profiles[BEFORE], &profiles[AFTER]))
		return -1;

	int status = replay_finish(profiles[BEFORE].replay) | replay_finish(profiles[AFTER].replay);

	if ((options->format || options->children) &&
	    (profiles[BEFORE].tally.options.details ^ profiles[AFTER].tally.options.details) & BY_STACK)
		return error("only one of %s and %s has call chains, so no stacks would match; record both with -g, or "
			     "leave out %s",
			     options->inputs[BEFORE], options->inputs[AFTER], options->format ? "-o" : "--children");
	if (options->format)
		return draw(options, &comparison) | status;
	diff_text_print(&output, &comparison, &options->text);
	return status;
}

static int read_side(const struct diff_options *options, int side, struct profile *profile)
{
	struct profile_options settings = {.sort = options->sort ? options->sort : "dso,symbol",
					   .graph.style = GRAPH_NONE,
					   .children = options->children ? CHOICE_YES : CHOICE_NO,
					   .inlined = options->format ? CHOICE_DEFAULT : CHOICE_NO,
					   .grouping = CHOICE_NO,
					   .branches = CHOICE_NO};
	struct replay_options input = options->replay;

	input.input.path = options->inputs[side];
	if (options->format) {
		settings.sort = "overhead";
		settings.details = BY_COMM;
		settings.graph.style = GRAPH_ABSOLUTE;
	}
	if (!(profile->replay = replay_open(&input)))
		return -1;
	if (options->format && reader_check_output(profile->replay->reader, options->output))
		return -1;

	int status = profile_build(profile, &settings, profile->replay);

	progress_clear(&profile->replay->progress);
	return status;
}

int diff_run(const struct diff_options *options)
{
	struct profile profiles[SIDES] = {0};
	int status = read_side(options, BEFORE, &profiles[BEFORE]) || read_side(options, AFTER, &profiles[AFTER]) ?
			     -1 :
			     compare(options, profiles);

	for (int side = 0; side < SIDES; side++) {
		profile_release(&profiles[side]);
		replay_free(profiles[side].replay);
	}
	return status;
}
