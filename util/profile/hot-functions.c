#include "profile/hot-functions.h"

#include "base/error.h"
#include "base/text.h"

#define AS_A_CALLER " ('perf report -s srcline' shows the lines of callers)"

enum { MOST_CANDIDATES = 10 };

void hot_function_add(struct hot_function *function, const struct tally *tally, const struct row *row, u64 address)
{
	vec_push(&function->spots, {address, tally->circumstances.at[row->key.circumstance].key.event, row->weight});
	function->samples += row->weight.samples;
}

void hot_functions_collect(struct hot_functions *functions, struct replay *replay, const struct tally *tally)
{
	*functions = (struct hot_functions){replay};
	vec_each (row, &tally->rows) {
		const struct frame *frame = &replay->frames.table.at[row->key.frame];

		if (frame->symbol && frame->dso->kind != DSO_UNKNOWN &&
		    filter_admits_code(&replay->filter, frame->dso, frame->symbol))
			hot_function_add(table_get(&functions->table, frame->symbol), tally, row, frame->address);
	}
}

void hot_functions_release(struct hot_functions *functions)
{
	vec_each (function, &functions->table)
		vec_release(&function->spots);
	table_release(&functions->table);
	arena_release(&functions->arena);
}

struct weight hot_function_weight(const struct hot_function *function, const struct view *view, bool any_member)
{
	struct weight sum = {0};

	vec_each (spot, &function->spots)
		if (view->member_of[spot->event] == 0 || (any_member && view->member_of[spot->event] != NOT_IN_VIEW))
			weight_add(&sum, spot->weight);
	return sum;
}

static int more_samples_first(const void *a, const void *b)
{
	const struct hot_function *first = *(const struct hot_function *const *)a,
				  *second = *(const struct hot_function *const *)b;

	return COMPARE(second->samples, first->samples) ?: COMPARE(first, second);
}

/* With `addresses`, each is given as NAME@ADDRESS, which tells apart even static functions of one name. */
static const char *list_candidates(struct hot_functions *functions, hot_function_vec *candidates, bool addresses)
{
	AUTO_BUFFER text = {0};

	vec_sort(candidates, more_samples_first);
	for (size_t i = 0; i < MIN(candidates->count, MOST_CANDIDATES); i++) {
		struct symbol *symbol = candidates->at[i]->key;

		symbol_spell_out(symbol);
		buffer_add_format(&text, "\n  %8" PRIu64 " samples  %.300s", candidates->at[i]->samples,
				  symbol_name(symbol));
		if (addresses)
			buffer_add_format(&text, "@0x%" PRIx64, symbol->start);
		buffer_add_format(&text, "  (%s)", symbol->dso->short_name);
	}
	if (candidates->count > MOST_CANDIDATES)
		buffer_add_format(&text, "\n  and %zu more", candidates->count - MOST_CANDIDATES);
	return arena_strdup(&functions->arena, buffer_string(&text));
}

static bool is_meant(struct symbol *symbol, const char *name)
{
	const char *at = strrchr(name, '@');
	u64 start;

	if (!at || !starts_with(at, "@0x") || !parse_u64(at + 1, 16, &start))
		return symbol_is_called(symbol, name);

	AUTO_FREE char *bare = string_format("%.*s", (int)(at - name), name);

	return symbol->start == start && symbol_is_called(symbol, bare);
}

/* "work" for "ns::work", and "foo" for the "foo.isra.0" that the compiler made of it. */
static bool is_shortened_to(struct symbol *symbol, const char *name)
{
	const char *shown = symbol_name(symbol), *suffix = after_prefix(shown, name);
	size_t before = strlen(shown) - strlen(name);

	return (suffix && *suffix == '.') ||
	       (ends_with(shown, name) && before >= 2 && starts_with(shown + before - 2, "::"));
}

static bool holds_inlined(const struct hot_function *function, const char *name)
{
	vec_each (spot, &function->spots)
		for (const struct inlined_call *call = dso_inlined_at(function->key->dso, spot->address); call;
		     call = call->outer)
			if (symbol_is_called(call->function, name))
				return true;
	return false;
}

static struct dso *dso_defining(const struct hot_functions *functions, const char *name)
{
	vec_each (dso, &functions->replay->session.dsos.all)
		if ((*dso)->hit && dso_function_named(*dso, name))
			return *dso;
	return NULL;
}

static int explain_absence(struct hot_functions *functions, const char *name)
{
	const struct filter *filter = &functions->replay->filter;
	AUTO_VEC hot_function_vec candidates = {0};

	vec_each (function, &functions->table)
		if (holds_inlined(function, name))
			vec_push(&candidates, function);
	if (candidates.count)
		return error("%s was inlined where it was sampled; annotate a function that holds it:%s", name,
			     list_candidates(functions, &candidates, false));

	const struct dso *defining = dso_defining(functions, name);

	vec_each (function, &functions->table)
		if (strcasestr(symbol_name(function->key), name) ||
		    (strlen(symbol_name(function->key)) < 200 && edit_distance(symbol_name(function->key), name) <= 2))
			vec_push(&candidates, function);

	const char *others = candidates.count ? "similar names have" : "the hottest functions are";

	for (size_t i = 0, none = !candidates.count; none && i < functions->table.count; i++)
		vec_push(&candidates, &functions->table.at[i]);
	if (defining)
		return error("%s is in %s, but has no samples of its own%s" AS_A_CALLER "; %s:%s", name,
			     defining->short_name,
			     filter->dsos.count || filter->comms.count ? " that pass the filters" : "", others,
			     list_candidates(functions, &candidates, false));
	return error("no file with samples of its own has a function %s" AS_A_CALLER "; %s:%s", name, others,
		     list_candidates(functions, &candidates, false));
}

struct symbol *hot_functions_hottest(const hot_function_vec *functions)
{
	const struct hot_function *hottest = functions->at[0];

	vec_each (function, functions)
		hottest = (*function)->samples > hottest->samples ? *function : hottest;
	return hottest->key;
}

/* A runtime may compile a function several times. */
static bool are_one_function(const hot_function_vec *functions)
{
	for (size_t i = 1; i < functions->count; i++) {
		const struct symbol *first = functions->at[0]->key, *other = functions->at[i]->key;

		if (!first->dso->jit || other->dso != first->dso ||
		    !string_equal(other->linkage_name, first->linkage_name))
			return false;
	}
	return true;
}

int hot_functions_choose(struct hot_functions *functions, const char *name, hot_function_vec *chosen)
{
	if (!functions->table.count)
		return error("%s has no samples in any function that is known%s",
			     reader_name(functions->replay->reader),
			     filter_has_frames(&functions->replay->filter) ? " and passes the filters" : "");
	vec_each (function, &functions->table)
		if (!name || is_meant(function->key, name))
			vec_push(chosen, function);
	if (!name)
		return 0;
	for (size_t i = 0, none = !chosen->count; none && i < functions->table.count; i++)
		if (is_shortened_to(functions->table.at[i].key, name))
			vec_push(chosen, &functions->table.at[i]);
	if (!are_one_function(chosen))
		return error("%s is ambiguous; give one of these, with or without its address, or its file with -d:%s",
			     name, list_candidates(functions, chosen, true));
	return chosen->count ? 0 : explain_absence(functions, name);
}
