#include "session/exporter.h"

#include "base/error.h"
#include "base/workers.h"
#include "symbol/details.h"

#include <fnmatch.h>

struct candidate {
	struct symbol *key;
	u64 period;
	u64_vec addresses;
};

/* One dso's share of the work, which has a thread to itself. */
struct job {
	VEC(struct wanted_function) functions;
	struct sources sources;
	string_vec included;
	struct buffer details;
	const char *no_code;
	bool no_source;
};

struct exporter {
	const struct export_choice *choice;
	struct interner included;
	size_t functions;
};

static bool is_chosen(const struct export_choice *choice, const struct candidate *candidate, u64 total)
{
	bool in_kernel = candidate->key->dso->level == 'k';

	return candidate->key->dso->kind != DSO_UNKNOWN &&
	       (choice->only_kernel == choice->only_user || in_kernel == choice->only_kernel) &&
	       (choice->least_percent <= 0 || percent_of(candidate->period, total) > choice->least_percent) &&
	       (!choice->pattern || fnmatch(choice->pattern, symbol_name(candidate->key), 0) == 0);
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct wanted_function *)a)->symbol->start,
		       ((const struct wanted_function *)b)->symbol->start);
}

static void run_job(void *jobs, size_t index)
{
	struct job *job = &((struct job *)jobs)[index];

	if (!job->functions.count)
		return;
	vec_sort(&job->functions, by_address);
	vec_each (function, &job->functions)
		vec_sort_by_key(&function->addresses);
	details_write(&job->details,
		      &(struct details_request){job->functions.at, job->functions.count,
						job->no_source ? NULL : &job->sources, &job->no_code, &job->included});
}

static void finish_job(struct exporter *exporter, struct job *job, struct embedder *embedder, const struct dso *dso)
{
	embedder_add_details(embedder, dso, &job->details);
	vec_each (path, &job->included)
		intern_string(&exporter->included, *path);
	vec_each (function, &job->functions)
		exporter->functions += function->whole && job->details.size;
	if (job->no_code)
		warning("the export lacks code of %s: %s", dso->long_name, job->no_code);

	bool said_missing = false;

	vec_each (text, &job->sources.texts) {
		bool missing = (*text)->state == SOURCE_MISSING;
		AUTO_FREE char *explanation = missing && said_missing ? NULL : source_explanation(*text, dso);

		said_missing |= missing;
		if (explanation)
			warning("%s", explanation);
	}
	vec_release(&job->functions);
	sources_release(&job->sources);
	vec_release(&job->included);
	buffer_release(&job->details);
}

static void add_details(void *context, struct transcriber *transcriber)
{
	struct exporter *exporter = context;
	const struct dsos *dsos = &transcriber->session->dsos;
	AUTO_TABLE TABLE(struct candidate) candidates = {0};
	AUTO_FREE struct job *jobs = memory_zeroed(dsos->all.count, sizeof(*jobs));

	vec_grow_zeroed(&transcriber->own_periods, transcriber->frames.table.count);
	vec_each (frame, &transcriber->frames.table) {
		struct candidate *candidate = frame->symbol ? table_get(&candidates, frame->symbol) : NULL;

		if (candidate) {
			candidate->period += transcriber->own_periods.at[table_id(&transcriber->frames.table, frame)];
			vec_push(&candidate->addresses, frame_code_address(frame));
		}
	}
	vec_each (candidate, &candidates) {
		struct job *job = &jobs[candidate->key->dso->id];

		job->sources.options = exporter->choice->source;
		job->no_source = exporter->choice->no_source;
		if (is_chosen(exporter->choice, candidate, transcriber->total_period))
			vec_push(&job->functions, {candidate->key, candidate->period > 0, candidate->addresses});
	}
	memory_separate_heaps();
	run_in_parallel(dsos->all.count, run_job, jobs);
	vec_each (dso, &dsos->all)
		finish_job(exporter, &jobs[(*dso)->id], &transcriber->embedder, *dso);
	vec_each (candidate, &candidates)
		vec_release(&candidate->addresses);
}

int export_recording(struct rewrite_options *rewriting, const struct export_choice *choice)
{
	struct exporter exporter = {choice};

	rewriting->embedding = EMBED_ALL;
	rewriting->build_ids = BUILD_IDS_OF_HITS;
	rewriting->unwinds = true;
	rewriting->on_end = add_details;
	rewriting->context = &exporter;

	int status = rewrite_recording(rewriting);
	AUTO_FREE char *lead = string_format("%s has the code of %zu function%s, and", rewriting->output,
					     exporter.functions, exporter.functions == 1 ? "" : "s");

	if (!status)
		say_included_sources(lead, &exporter.included);
	interner_release(&exporter.included);
	return status;
}
