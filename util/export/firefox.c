/* The Firefox Profiler's "Gecko" format, version 24, gzipped. The profiler upgrades it as it loads it. */
#include "export/formats.h"

#include "base/compress.h"
#include "base/json.h"
#include "export/timeline.h"

/* Each thread has tables of its own. Its strings are numbered as its frames are. */
struct tables {
	const struct flame *flame;
	const string_vec *locations;	   /* as JSON, by label */
	TABLE(struct { u32 key; }) frames; /* labels */
	TABLE(struct { u32 key; }) stacks; /* nodes */
	struct buffer stack_rows;
};

static u32 stack_of(struct tables *tables, u32 node)
{
	__auto_type stack = table_find(&tables->stacks, node);

	if (stack)
		return table_id(&tables->stacks, stack);

	u32 parent = flame_parent(tables->flame, node), prefix = parent == FLAME_ROOT ? 0 : stack_of(tables, parent);
	__auto_type frame = table_get(&tables->frames, tables->flame->tree.nodes.at[node].key.item);

	buffer_add_string(&tables->stack_rows, parent == FLAME_ROOT ? "[null," : "[");
	if (parent != FLAME_ROOT)
		json_add_number(&tables->stack_rows, prefix);
	json_add_number(&tables->stack_rows, table_id(&tables->frames, frame));
	json_close(&tables->stack_rows, "],");
	stack = table_get(&tables->stacks, node);
	return table_id(&tables->stacks, stack);
}

static void add_frames(struct buffer *out, const struct tables *tables)
{
	buffer_add_string(out, "\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,\"innerWindowID\":2,"
			       "\"implementation\":3,\"optimizations\":4,\"line\":5,\"column\":6,\"category\":7,"
			       "\"subcategory\":8},\"data\":[");
	vec_each (frame, &tables->frames) {
		buffer_add_char(out, '[');
		json_add_number(out, table_id(&tables->frames, frame));
		buffer_add_string(out, "false,0,null,null,null,null,");
		json_add_number(out, tables->flame->labels.at[frame->key].kind);
		buffer_add_string(out, "0],");
	}
	json_close(out, "]},\"stringTable\":[");
	vec_each (frame, &tables->frames)
		buffer_add_string(out, tables->locations->at[frame->key]);
	json_close(out, "]");
}

static void encode_locations(const struct flame *flame, struct arena *arena, string_vec *locations)
{
	AUTO_BUFFER json = {0};

	vec_each (label, &flame->labels) {
		AUTO_FREE char *location = string_format("%s (in %s)", label->name, label->file);

		json.size = 0;
		json_add_string(&json, location);
		vec_push(locations, arena_copy(arena, json.at, json.size));
	}
}

/* Takes tables that are empty. */
static void add_thread(struct buffer *out, struct tables tables, const struct strip *strip,
		       const struct timeline *timeline)
{
	const struct strip *first = table_find(&timeline->strips, {strip->key.pid, strip->key.pid});
	u64 grain = timeline->grain, unspent = grain / 2;

	buffer_add_format(out, "{\"pid\":%d,\"tid\":%d,\"name\":", strip->key.pid, strip->key.tid);
	json_add_string(out, strip->name);
	buffer_add_string(out, "\"processName\":");
	json_add_string(out, (first ?: strip)->name);
	buffer_add_string(out, "\"processType\":\"default\",\"registerTime\":0,\"unregisterTime\":null,"
			       "\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,\"phase\":3,"
			       "\"category\":4,\"data\":5},\"data\":[]},"
			       "\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"responsiveness\":2},\"data\":[");
	vec_each (tick, &strip->ticks) {
		/* The format has no weights, so with waits there is one sample for each grain of time. */
		unspent += tick->period;
		if (unspent < grain)
			continue;
		unspent -= grain;
		buffer_add_char(out, '[');
		json_add_number(out, stack_of(&tables, tick->node));
		buffer_add_decimal(out, tick->time / NS_PER_MS, 0, ' ');
		buffer_add_char(out, '.');
		buffer_add_decimal(out, tick->time % NS_PER_MS / NS_PER_US, 3, '0');
		buffer_add_string(out, ",0],");
	}
	json_close(out, "]},\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[");
	buffer_add(out, tables.stack_rows.at, tables.stack_rows.size);
	json_close(out, "]},");
	add_frames(out, &tables);
	buffer_add_string(out, "},");
	table_release(&tables.frames);
	table_release(&tables.stacks);
	buffer_release(&tables.stack_rows);
}

/* The profiler multiplies counts by this to show times. */
static double interval_ms(const struct histogram *histogram)
{
	const struct view *view = histogram->view;

	if (view->counts_time)
		return (double)view->total.period / (double)view->total.samples / NS_PER_MS;
	vec_each (event, &histogram->profile->replay->recording->events)
		if (view->member_of[(*event)->index] == 0 && (*event)->attr.freq && (*event)->attr.sample_freq)
			return 1000.0 / (double)(*event)->attr.sample_freq;
	return 1;
}

void firefox_write(struct output *output, const struct exported *exported)
{
	static const char *const categories[][2] = {
		[CODE_USER] = {"User", "yellow"},    [CODE_KERNEL] = {"Kernel", "orange"},
		[CODE_GENERATED] = {"JIT", "green"}, [CODE_INLINED] = {"Inlined", "yellow"},
		[CODE_THREAD] = {"Other", "grey"},   [CODE_WAITING] = {"Waiting", "purple"}};
	AUTO(timeline_release) struct timeline timeline;
	AUTO_FREE char *title = exported_title(exported);
	AUTO_BUFFER json = {0};
	AUTO_VEC string_vec locations = {0};
	AUTO_ARENA arena = {0};

	encode_locations(exported->flame, &arena, &locations);
	timeline_build(&timeline, exported, 0);
	buffer_add_format(&json,
			  "{\"meta\":{\"version\":24,\"interval\":%.6f,\"startTime\":%" PRIu64
			  ",\"shutdownTime\":null,\"processType\":0,"
			  "\"stackwalk\":1,\"debug\":0,\"gcpoison\":0,\"asyncstack\":1,\"presymbolicated\":true,"
			  "\"markerSchema\":[],\"product\":",
			  timeline.grain ? (double)timeline.grain / NS_PER_MS : interval_ms(exported->histogram),
			  exported->histogram->profile->replay->recording->written_at / NS_PER_MS);
	json_add_string(&json, title);
	buffer_add_string(&json, "\"categories\":[");
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		buffer_add_format(&json, "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]},",
				  categories[i][0], categories[i][1]);
	json_close(&json, "]},\"libs\":[],\"processes\":[],\"pausedRanges\":[],\"threads\":[");
	vec_each (strip, &timeline.strips)
		add_thread(&json, (struct tables){exported->flame, &locations}, strip, &timeline);
	json_close(&json, "]}\n");
	compress_gzip(&output->text, json.at, json.size);
}
