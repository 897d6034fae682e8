#include "profile/sites.h"

#include "base/text.h"

static int by_dso_then_name(const void *a, const void *b)
{
	const struct symbol *first = *(const struct symbol *const *)a, *second = *(const struct symbol *const *)b;

	return COMPARE(first->dso->id, second->dso->id) ?: strcmp(first->name, second->name);
}

/* Overloads and clones differ only in what the short form of a C++ name leaves out. */
static void spell_out_lookalikes(struct sites *sites)
{
	AUTO_VEC VEC(struct symbol *) symbols = {0};

	vec_each (site, &sites->table) {
		if (site->frame.symbol && starts_with(site->frame.symbol->linkage_name, "_Z")) {
			symbol_name(site->frame.symbol);
			vec_push(&symbols, site->frame.symbol);
		}
	}
	vec_sort(&symbols, by_dso_then_name);
	for (size_t first = 0, end; first < symbols.count; first = end) {
		for (end = first + 1; end < symbols.count && !by_dso_then_name(&symbols.at[first], &symbols.at[end]);)
			end++;
		for (size_t i = first; end - first > 1 && i < end; i++)
			symbol_spell_out(symbols.at[i]);
	}
}

void sites_build(struct sites *sites, struct frames *frames, const struct filter *filter, struct progress *progress)
{
	frames_name_all(frames, progress);
	vec_each (frame, &frames->table) {
		struct site *site = table_get(&sites->table,
					      {frame->symbol, frame->symbol ? 0 : frame->key.offset, frame->dso->id});

		if (!site->frame.dso) {
			site->frame = *frame;
			site->admitted = filter_admits_frame(filter, frame);
		}
		vec_push(&sites->of_frame, table_id(&sites->table, site));
	}
	spell_out_lookalikes(sites);
}

void sites_release(struct sites *sites)
{
	table_release(&sites->table);
	vec_release(&sites->of_frame);
}
