#include "profile/comparison.h"

#include "base/error.h"
#include "base/text.h"

#include <math.h>

/* The sampled code that has one file name, on one side. */
struct file {
	const char *key; /* interned */
	struct dso *dso;
	struct interner functions;
	const struct file *partner;
};

typedef TABLE(struct file) file_table;

/* A rebuild numbers the compiler's copies of a function anew, and a copy is the same function to its author. */
static const char *steady_name(struct comparison *comparison, const struct symbol *symbol, enum name_form form)
{
	AUTO_FREE char *bare = string_format("%.*s", (int)length_without_copy_suffix(symbol->linkage_name, true),
					     symbol->linkage_name);
	AUTO_BUFFER name = {0};

	demangle(&name, bare, symbol->dso->dsos->options.mangled ? NAME_MANGLED : form);
	return arena_printable(&comparison->arena, arena_strdup(&comparison->arena, buffer_string(&name)));
}

static bool has_name(const struct site *site)
{
	return site->key.symbol && !site->key.symbol->unnamed;
}

static void name_sites(struct comparison *comparison, int side, struct interner *file_names, file_table *files)
{
	vec_each (site, &comparison->profiles[side]->sites.table) {
		struct label label = label_of_site(&comparison->arena, site);
		bool is_compiled = has_name(site) && !site->dso->jit;

		label.name = is_compiled      ? steady_name(comparison, site->key.symbol, NAME_SHORT) :
			     site->key.symbol ? label.name :
						"[unknown]";
		label.file = intern_string(file_names, site->dso->jit ? "[JIT]" : label.file);
		vec_push(&comparison->labels[side], label);
		vec_push(&comparison->exact_names[side],
			 is_compiled ? steady_name(comparison, site->key.symbol, NAME_FULL) : label.name);

		struct file *file = table_get(files, label.file);

		file->dso = site->dso;
		if (has_name(site))
			intern_string(&file->functions, label.name);
	}
}

static bool same_build(const struct file *a, const struct file *b)
{
	struct build_id first = dso_build_id(a->dso), second = dso_build_id(b->dso);

	if (!first.size && !second.size) {
		first = a->dso->identity.hash;
		second = b->dso->identity.hash;
	}
	return first.size && build_id_matches(&first, &second);
}

/* From 0 to 1 by the sampled functions that they share, and above that for one build. */
static double likeness(const struct file *a, const struct file *b)
{
	size_t sizes[] = {a->functions.items.count, b->functions.items.count};
	AUTO_INTERNER both = {0};

	if (same_build(a, b))
		return 2;
	if (a->dso->kind != b->dso->kind || !sizes[0] || !sizes[1])
		return 0;
	vec_each (name, &a->functions.items)
		intern(&both, name->bytes, name->size);
	vec_each (name, &b->functions.items)
		intern(&both, name->bytes, name->size);
	return (double)(sizes[0] + sizes[1] - both.items.count) / (double)MIN(sizes[0], sizes[1]);
}

static void pair_files(file_table files[SIDES])
{
	vec_each (file, &files[BEFORE]) {
		struct file *namesake = table_find(&files[AFTER], file->key);

		if ((file->partner = namesake))
			namesake->partner = file;
	}
	vec_each (file, &files[BEFORE]) {
		struct file *best = NULL;
		double most = 0.3;

		for (size_t i = 0; !file->partner && i < files[AFTER].count; i++) {
			double alike = files[AFTER].at[i].partner ? 0 : likeness(file, &files[AFTER].at[i]);

			best = alike > most ? &files[AFTER].at[i] : best;
			most = MAX(most, alike);
		}
		if (best) {
			best->partner = file;
			file->partner = best;
		}
	}
}

/* Code that is known only by its address can be matched within one build, and is summed otherwise. */
static void settle_labels(struct comparison *comparison, int side, const file_table *files)
{
	const struct profile *profile = comparison->profiles[side];

	for (size_t i = 0; i < comparison->labels[side].count; i++) {
		struct label *label = &comparison->labels[side].at[i];
		const struct file *file = table_find(files, label->file);
		const struct symbol *symbol = label->site->key.symbol;

		label->file = arena_strdup(&comparison->arena,
					   side == BEFORE && file->partner ? file->partner->key : file->key);
		if (file->partner)
			profile->sites.table.at[i].admitted |= filter_admits_code(
				&profile->replay->filter, file->partner->dso, label->site->key.symbol);
		if (symbol && symbol->unnamed)
			label->name = comparison->exact_names[side].at[i] =
				file->partner && !same_build(file, file->partner) ?
					"[unknown]" :
					arena_format(&comparison->arena, "%s+%#" PRIx64, label->file, symbol->start);
	}
}

static void match_sites(struct comparison *comparison)
{
	AUTO_INTERNER file_names = {0};
	file_table files[SIDES] = {0};

	for (int side = 0; side < SIDES; side++)
		name_sites(comparison, side, &file_names, &files[side]);
	pair_files(files);
	for (int side = 0; side < SIDES; side++)
		settle_labels(comparison, side, &files[side]);
	for (int side = 0; side < SIDES; side++) {
		vec_each (file, &files[side])
			interner_release(&file->functions);
		table_release(&files[side]);
	}
}

static struct compared_line line_of(struct comparison *comparison, int side, const struct entry *entry,
				    struct buffer *key)
{
	const struct profile *profile = comparison->profiles[side];
	u32 site = table_id(&profile->sites.table, entry->subject.site);
	const struct label *label = &comparison->labels[side].at[site];
	struct compared_line line = {
		arena_copy(&comparison->arena, entry->cells, profile->order.count * sizeof(char *))};

	for (size_t i = 0; i < profile->order.count; i++) {
		const char *column = profile->order.at[i]->name;

		if (string_equal(column, "symbol")) {
			line.cells[i] =
				arena_format(&comparison->arena, "[%c] %s", label->site->dso->level, label->name);
			line.exact_name = arena_format(&comparison->arena, "[%c] %s", label->site->dso->level,
						       comparison->exact_names[side].at[site]);
			buffer_add_terminated(key, line.exact_name);
		} else if (line.cells[i]) {
			line.cells[i] = string_equal(column, "dso") ? label->file :
								      arena_strdup(&comparison->arena, line.cells[i]);
			buffer_add_terminated(key, line.cells[i]);
		}
	}
	return line;
}

/* Overloads are told apart by their parameters, as in a report. */
static void spell_out_lookalikes(const struct comparison *comparison, struct compared_event *event)
{
	const column_vec *columns = &comparison->profiles[BEFORE]->order;
	AUTO_INTERNER names = {0};
	AUTO_VEC u32_vec first_lines = {0};
	size_t cell = profile_cell_of(comparison->profiles[BEFORE], column_named("symbol"));

	for (u32 i = 0; cell < columns->count && i < event->lines.count; i++) {
		struct compared_line *line = &event->lines.at[i];
		u32 name = intern(&names, line->cells[cell], strlen(line->cells[cell]));

		if (name >= first_lines.count)
			vec_push(&first_lines, i);

		struct compared_line *first = &event->lines.at[first_lines.at[name]];

		if (!string_equal(first->exact_name, line->exact_name)) {
			first->cells[cell] = first->exact_name;
			line->cells[cell] = line->exact_name;
		}
	}
}

/* The samples of children are not counted, so they are taken to have the usual period. */
static struct weight weight_of(const struct histogram *histogram, const struct entry *entry)
{
	const struct weight *total = &histogram->view->total;
	double share = (double)entry->children[0] / (double)MAX(total->period, 1);

	return profile_has_children(histogram->profile) ?
		       (struct weight){.period = entry->children[0],
				       .samples = (u64)ceil(share * (double)total->samples)} :
		       entry->self[0];
}

static void compare_event(struct comparison *comparison, const struct view *before, const struct view *after)
{
	struct compared_event event = {{before, after}};
	AUTO_INTERNER keys = {0};
	AUTO_BUFFER key = {0};

	for (int side = 0; side < SIDES; side++) {
		AUTO(histogram_release) struct histogram histogram;

		histogram_build(&histogram, comparison->profiles[side], event.views[side]);
		vec_each (entry, &histogram.lines) {
			key.size = 0;

			struct compared_line line = line_of(comparison, side, *entry, &key);
			u32 id = intern(&keys, buffer_string(&key), key.size);

			if (id >= event.lines.count)
				vec_push(&event.lines, line);
			weight_add(&event.lines.at[id].weights[side], weight_of(&histogram, *entry));
			weight_add(&event.totals[side], (*entry)->self[0]);
		}
	}
	spell_out_lookalikes(comparison, &event);
	vec_push(&comparison->events, event);
}

/* Drops the modifiers that say how an event is sampled, not what is counted: "cycles:uP" gives "cycles:u". */
static char *what_is_counted(const char *title)
{
	char *counted = string_copy(title), *colon = strrchr(counted, ':'), *end = colon;

	if (!colon || colon[1 + strspn(colon + 1, "ukhIGHpPSDWe")])
		return counted;
	for (const char *letter = colon + 1; *letter; letter++)
		if (!strchr("pPSDWe", *letter))
			*++end = *letter;
	end[end > colon] = '\0';
	return counted;
}

static const struct view *counterpart(const struct profile *before, const struct view *view,
				      const struct profile *after)
{
	AUTO_FREE char *counted = what_is_counted(view->title);

	vec_each (other, &after->views) {
		AUTO_FREE char *other_counted = what_is_counted(other->title);

		if (string_equal(counted, other_counted))
			return other;
	}
	return before->views.count == 1 && after->views.count == 1 && view->counts_time &&
			       after->views.at->counts_time ?
		       after->views.at :
		       NULL;
}

int comparison_build(struct comparison *comparison, const struct profile *before, const struct profile *after)
{
	*comparison = (struct comparison){{before, after}};
	if (!profile_view_of(before, NULL) || !profile_view_of(after, NULL))
		return -1;
	match_sites(comparison);
	vec_each (view, &before->views)
		if (counterpart(before, view, after))
			compare_event(comparison, view, counterpart(before, view, after));
	for (int side = 0; side < SIDES && comparison->events.count; side++)
		vec_each (view, &comparison->profiles[side]->views)
			if (!counterpart(comparison->profiles[side], view, comparison->profiles[!side]))
				warning("only %s has samples of %s, so that event is left out",
					reader_name(comparison->profiles[side]->replay->reader), view->title);
	if (!comparison->events.count)
		return error("%s has %s and %s has %s, which cannot be compared; record both with the same -e",
			     reader_name(before->replay->reader), before->views.at->title,
			     reader_name(after->replay->reader), after->views.at->title);
	return 0;
}

void comparison_release(struct comparison *comparison)
{
	for (int side = 0; side < SIDES; side++) {
		vec_release(&comparison->labels[side]);
		vec_release(&comparison->exact_names[side]);
	}
	vec_each (event, &comparison->events)
		vec_release(&event->lines);
	vec_release(&comparison->events);
	arena_release(&comparison->arena);
}

/*
 * Counts of samples are taken as Poisson. If nothing changed, both sides estimate the same weight, and a side's
 * variance is that weight times the events that one of its samples stands for besides its own. Waits are measured,
 * but share lines with samples, so they count as sampled at the same rate.
 */
bool change_is_noise(const struct weight weights[SIDES], const struct view *const views[SIDES])
{
	double mean = ((double)weights[BEFORE].period + (double)weights[AFTER].period) / 2, variance = 0;

	for (int side = 0; side < SIDES; side++) {
		struct weight basis = weights[side].samples ? weights[side] : views[side]->total;
		double period = (double)basis.period / (double)basis.samples;

		variance +=
			mean * MAX((views[side]->has_waits ? MIN(period, views[side]->clock_period) : period) - 1, 0);
	}
	return fabs((double)weights[AFTER].period - (double)weights[BEFORE].period) <= 3 * sqrt(variance);
}
