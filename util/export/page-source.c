#include "export/page-source.h"

#include "base/json.h"
#include "base/sort.h"

enum { MOST_FUNCTIONS = 100, CONTEXT_LINES = 4, LONGEST_GAP = 30 };

struct hit {
	u64 line;
	u64 period;
};

/* One function's samples in one file. */
struct listing {
	struct {
		struct source_text *source;
		u64 label;
	} key;
	VEC(struct hit) hits;
};

typedef TABLE(struct listing) listing_table;

static u32 label_of_row(const struct exported *exported, u32 row)
{
	const struct flame *flame = exported->flame;

	return flame->tree.nodes.at[flame->node_of_call.at[exported->histogram->call_of_row.at[row]]].key.item;
}

/* Fills in each label's own period, and returns the least that makes one hot. */
static u64 weigh_labels(const struct flame *flame, u64_vec *periods)
{
	AUTO_VEC u64_vec sorted = {0};

	vec_grow_zeroed(periods, flame->labels.count);
	for (u32 node = 0; node < flame->nodes.count; node++)
		periods->at[flame->tree.nodes.at[node].key.item] += flame->nodes.at[node].self[0];
	vec_append(&sorted, periods->at, periods->count);
	vec_sort_by_key(&sorted);
	return sorted.count > MOST_FUNCTIONS ? sorted.at[sorted.count - MOST_FUNCTIONS - 1] + 1 : 1;
}

static void add_hit(listing_table *listings, const struct exported *exported, u32 label, const struct row *row)
{
	const struct frame *frame = &exported->histogram->profile->replay->frames.table.at[row->key.frame];
	struct source_place place = frame->symbol ? dso_line_at(frame->dso, frame->address) : (struct source_place){0};

	/* Without inlined frames, their lines count for the call. */
	if (place.file && !frame->inlined)
		place = outermost_place(dso_inlined_at(frame->dso, frame->address), place);
	if (!place.file || !place.line)
		return;

	struct listing *listing = table_get(listings, {sources_get(exported->sources, frame->dso, place.file), label});

	if (!listing->hits.count) {
		struct declaration declaration = dso_declaration_at(frame->dso, frame->address, frame->inlined);

		if (declaration.place.file &&
		    sources_get(exported->sources, frame->dso, declaration.place.file) == listing->key.source) {
			source_check_declaration(listing->key.source, &declaration);
			vec_push(&listing->hits, {declaration.place.line, 0});
		}
	}
	vec_push(&listing->hits, {place.line, row->weight.period});
}

static void add_line(struct buffer *json, const struct source_text *source, u64 number, u64 period)
{
	const char *line = source_line(source, (u32)number);
	AUTO_BUFFER text = {0};

	if (!line && !period)
		return;
	source_line_add(&text, line ? line : "");
	buffer_add_char(json, '[');
	json_add_number(json, number);
	json_add_number(json, period);
	json_add_string(json, buffer_string(&text));
	json_close(json, "],");
}

static void add_listing(struct buffer *json, const struct exported *exported, struct listing *listing)
{
	static const char *const remarks[] = {
		[SOURCE_MISSING] = "The source was not found.",
		[SOURCE_SOUND] = "",
		[SOURCE_NEWER] = "This file is newer than the program, so its lines may have moved.",
		[SOURCE_DIFFERENT] = "The file has changed since it was compiled, so its text is left out."};
	const struct source_text *source = listing->key.source;

	vec_sort_by_key(&listing->hits);
	buffer_add_format(json, "{\"function\":%" PRIu64 ",\"remark\":\"%s\",\"path\":", listing->key.label,
			  remarks[source->state]);
	json_add_string(json, source->file->path);
	buffer_add_string(json, "\"lines\":[");

	u64 next = listing->hits.at[0].line, period = 0;

	vec_each (hit, &listing->hits) {
		bool last = hit == vec_last(&listing->hits);

		period += hit->period;
		if (!last && hit[1].line == hit->line)
			continue;
		for (next = hit->line - MIN(next, hit->line) > LONGEST_GAP ? hit->line - CONTEXT_LINES : next;
		     next <= hit->line; next++)
			add_line(json, source, next, next == hit->line ? period : 0);
		for (; next <= hit->line + CONTEXT_LINES && (last || next < hit[1].line); next++)
			add_line(json, source, next, 0);
		period = 0;
	}
	json_close(json, "]},");
	if (source->state == SOURCE_SOUND || source->state == SOURCE_NEWER)
		intern_string(exported->included, source->found_path ? source->found_path : source->file->path);
}

void page_source_add(struct buffer *json, const struct exported *exported)
{
	const struct tally *tally = &exported->histogram->profile->tally;
	AUTO_VEC u64_vec periods = {0};
	AUTO_TABLE listing_table listings = {0};
	u64 least = weigh_labels(exported->flame, &periods);

	for (u32 row = 0; row < tally->rows.count; row++)
		if (histogram_admits_row(exported->histogram, row) && periods.at[label_of_row(exported, row)] >= least)
			add_hit(&listings, exported, label_of_row(exported, row), &tally->rows.at[row]);
	vec_each (listing, &listings) {
		add_listing(json, exported, listing);
		vec_release(&listing->hits);
	}
}
