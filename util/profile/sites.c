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
		if (site->key.symbol && site->function == table_id(&sites->table, site) &&
		    starts_with(site->key.symbol->linkage_name, "_Z")) {
			symbol_name(site->key.symbol);
			vec_push(&symbols, site->key.symbol);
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

struct builder {
	struct sites *sites;
	const struct filter *filter;
	bool with_lines;
	struct interner generated_names;
	VEC(struct symbol *) generated; /* by name */
};

/* A runtime compiles a function again and again. All that have one name count as the first. */
static struct symbol *first_of_its_name(struct builder *builder, struct symbol *symbol)
{
	AUTO_FREE char *key = string_format("%u %s", symbol->dso->id, symbol->linkage_name);
	u32 id = intern(&builder->generated_names, key, strlen(key));

	if (id >= builder->generated.count)
		vec_push(&builder->generated, symbol);
	return builder->generated.at[id];
}

static u32 site_for(const struct builder *builder, const struct frame *frame, struct site_key key, u32 function)
{
	struct site *site = table_get(&builder->sites->table, key);
	u32 id = table_id(&builder->sites->table, site);

	if (!site->dso)
		*site = (struct site){key,
				      frame->dso,
				      frame->key.offset,
				      frame->address,
				      MIN(function, id),
				      filter_admits_code(builder->filter, frame->dso, key.symbol)};
	return id;
}

/* Adds the site of the function that `call` inlined, or of the frame's own, after those of its callers. */
static void add_sites(struct builder *builder, const struct frame *frame, const struct inlined_call *call,
		      struct source_place place)
{
	struct symbol *symbol = call				 ? call->function :
				frame->symbol && frame->dso->jit ? first_of_its_name(builder, frame->symbol) :
								   frame->symbol;
	struct site_key key = {symbol, symbol ? 0 : frame->key.offset, frame->dso->id, NO_FILE};

	if (call)
		add_sites(builder, frame, call->outer, call->call_site);

	u32 id = site_for(builder, frame, key, UINT32_MAX);

	if (builder->with_lines && symbol) {
		key.offset = place.file ? 0 : frame->key.offset;
		key.file = place.file ? file_labels_add(&builder->sites->files, place.file->path) : NO_FILE;
		key.line = place.line;
		id = site_for(builder, frame, key, id);
	}
	vec_push(&builder->sites->of_frames, id);
}

void sites_build(struct sites *sites, struct frames *frames, const struct filter *filter, struct progress *progress)
{
	struct builder builder = {sites, filter, frames->details & WITH_LINES};

	frames_name_all(frames, progress);
	vec_push(&sites->frame_start, 0);
	vec_each (frame, &frames->table) {
		add_sites(&builder, frame, frame->inlined, frame->place);
		vec_push(&sites->frame_start, (u32)sites->of_frames.count);
	}
	interner_release(&builder.generated_names);
	vec_release(&builder.generated);
	spell_out_lookalikes(sites);
	for (u32 file = 0; file < sites->files.files.count; file++)
		file_labels_get(&sites->files, file);
}

void sites_release(struct sites *sites)
{
	table_release(&sites->table);
	file_labels_release(&sites->files);
	vec_release(&sites->of_frames);
	vec_release(&sites->frame_start);
}
