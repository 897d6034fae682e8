#include "ui/annotate.h"

#include "base/error.h"
#include "base/text.h"

struct annotator {
	struct output *output;
	const struct annotate_options *options;
	struct sources sources;
	const struct recording *recording;
	struct interner said; /* each complaint is made once */
	size_t printed;
};

int annotate_options_check(const struct annotate_options *options)
{
	return options->source.prefix_strip && !options->source.prefix ? error("--prefix-strip needs --prefix") : 0;
}

static PRINTF(2, 3) void warn_once(struct annotator *annotator, const char *format, ...)
{
	AUTO_FREE char *message = FORMATTED(format);

	if (intern_is_new(&annotator->said, message, strlen(message)))
		warning("%s", message);
}

/* On a terminal these go into the listing, where the pager would hide a warning. */
static void explain_sources(struct annotator *annotator, const struct annotation *annotation)
{
	bool said_missing = false;

	vec_each (source, &annotation->used_sources) {
		AUTO_FREE char *explanation = source_explanation(*source, annotation->symbol->dso);

		if (!explanation || ((*source)->state == SOURCE_MISSING && said_missing))
			continue;
		said_missing |= (*source)->state == SOURCE_MISSING;
		if (isatty(STDOUT_FILENO)) {
			buffer_add_string(&annotator->output->text, "# ");
			buffer_add_printable(&annotator->output->text, explanation);
			buffer_add_char(&annotator->output->text, '\n');
		} else {
			warn_once(annotator, "%s", explanation);
		}
	}
}

static u64 frequency_of(const struct recording *recording, const struct view *view)
{
	vec_each (event, &recording->events)
		if (view->member_of[(*event)->index] == 0)
			return (*event)->attr.freq ? (*event)->attr.sample_freq : 0;
	return 0;
}

static int print_function(struct annotator *annotator, const struct hot_function *function, const struct view *view)
{
	const struct annotate_options *options = annotator->options;
	bool wants_lines = !options->text.hide_source || options->text.line_summary || options->text.by_line;
	struct annotation_request request = {function, view, options->text.by_line ? NULL : &options->disassembler,
					     wants_lines ? &annotator->sources : NULL};
	AUTO(annotation_release) struct annotation annotation;
	const char *problem = annotation_build(&annotation, &request);
	struct dso *dso = function->key->dso;
	struct annotation_text_options layout = options->text;

	if (!problem && options->text.by_line && !annotation.declaration.place.file)
		problem = "it has no source lines; build it with -g, install its debug package, or leave out --by-line";
	if (problem && options->symbol)
		return error("cannot annotate %s in %s: %s", symbol_name(function->key), dso->long_name, problem);
	if (problem) {
		warn_once(annotator, "cannot annotate functions in %s: %s", dso->long_name, problem);
		return 0;
	}
	if (!options->text.hide_source && !dso_has_lines(dso) && annotation.code.from_running_kernel)
		warn_once(annotator,
			  "no file of %s was found, so no source is shown; install the kernel's debug package, or run "
			  "perf in the folder where it was built",
			  dso->long_name);
	else if (!options->text.hide_source && !dso_has_lines(dso))
		warn_once(annotator,
			  "%s has no debug information, so no source is shown; build it with -g, or install its debug "
			  "package",
			  dso->long_name);
	if (!options->text.hide_source)
		explain_sources(annotator, &annotation);
	layout.frequency = frequency_of(annotator->recording, view);
	annotation_text_add(annotator->output, &annotation, &layout);
	annotator->printed++;
	return 0;
}

struct ranked {
	u64 rank; /* sorts the heaviest first */
	const struct hot_function *function;
};

static int print_view(struct annotator *annotator, const hot_function_vec *chosen, const struct view *view)
{
	AUTO_VEC VEC(struct ranked) ranking = {0};

	vec_each (function, chosen) {
		u64 period = hot_function_weight(*function, view, false).period;

		if (hot_function_weight(*function, view, true).samples &&
		    percent_of(period, view->totals[0].period) >= annotator->options->percent_limit)
			vec_push(&ranking, {~period, *function});
	}
	vec_sort_by_key(&ranking);
	vec_each (ranked, &ranking)
		if (print_function(annotator, ranked->function, view))
			return -1;
	return 0;
}

int annotate_print(struct output *output, struct replay *replay, const struct annotate_options *options)
{
	AUTO(tally_release) struct tally tally = {0};

	tally_replay(&tally, replay);
	if (replay->refused)
		return -1;
	frames_name_all(&replay->frames, &replay->progress);
	progress_clear(&replay->progress);

	AUTO(hot_functions_release) struct hot_functions functions;
	AUTO_VEC hot_function_vec chosen = {0};
	AUTO_VEC view_vec views = {0};
	struct annotator annotator = {output, options, {options->source}, replay->recording};

	hot_functions_collect(&functions, replay, &tally);
	views_build(&views, &functions.arena, replay->recording, &tally, options->grouping);

	int status = hot_functions_choose(&functions, options->symbol, &chosen);

	for (size_t i = 0; !status && i < views.count; i++)
		status = print_view(&annotator, &chosen, &views.at[i]);
	if (!status && !annotator.printed)
		status = error("there is nothing to annotate%s",
			       options->percent_limit > 0 ? " above that --percent-limit" : "");
	output_finish(output);
	sources_release(&annotator.sources);
	interner_release(&annotator.said);
	return replay_finish(replay) | status;
}
