/* One HTML file. web/model.js describes the data, which is gzipped JSON in base64 and so cannot be taken for markup. */
#include "export/formats.h"

#include "base/compress.h"
#include "base/file.h"
#include "export/escape.h"
#include "export/page-source.h"
#include "export/timeline.h"

enum { SLICES = 500 };

EMBED_TEXT(page_style, "util/export/web/page.css");
EMBED_TEXT(page_body, "util/export/web/page.html");
EMBED_TEXT(page_model, "util/export/web/model.js");
EMBED_TEXT(page_flame, "util/export/web/flame.js");
EMBED_TEXT(page_timeline, "util/export/web/timeline.js");
EMBED_TEXT(page_functions, "util/export/web/functions.js");
EMBED_TEXT(page_main, "util/export/web/main.js");

static void add_field(struct buffer *json, const char *name, const char *text)
{
	buffer_add_format(json, "\"%s\":", name);
	json_add_string(json, text);
}

static void add_tree(struct buffer *json, const struct flame *flame)
{
	buffer_add_string(json, "\"functions\":[");
	vec_each (label, &flame->labels) {
		buffer_add_char(json, '[');
		json_add_string(json, label->name);
		json_add_string(json, label->file);
		buffer_add_format(json, "%u],", label->kind);
	}
	json_close(json, "],\"nodes\":[");
	for (u32 node = 0; node < flame->nodes.count; node++) {
		json_add_number(json, node == FLAME_ROOT ? 0 : node - flame_parent(flame, node));
		json_add_number(json, flame->tree.nodes.at[node].key.item);
	}
	json_close(json, "],");
}

static void open_thread(struct buffer *json, const char *name, s32 pid, s32 tid)
{
	buffer_add_format(json, "{\"pid\":%d,\"tid\":%d,", pid, tid);
	add_field(json, "name", name);
	buffer_add_string(json, "\"weights\":[");
}

static void add_weight(struct buffer *json, u64 slice, u32 node, u64 period)
{
	json_add_number(json, slice);
	json_add_number(json, node);
	json_add_number(json, period);
}

static void add_timeline(struct buffer *json, const struct exported *exported)
{
	AUTO(timeline_release) struct timeline timeline;

	timeline_build(&timeline, exported, SLICES);
	buffer_add_format(json, "\"samples\":%zu,\"slices\":%" PRIu64 ",\"sliceLength\":%" PRIu64 ",\"threads\":[",
			  timeline.samples, timeline.slices, timeline.slice_length);
	vec_each (strip, &timeline.strips) {
		open_thread(json, strip->name, strip->key.pid, strip->key.tid);
		vec_each (tick, &strip->ticks)
			add_weight(json, tick->time, tick->node, tick->period);
		json_close(json, "]},");
	}
	json_close(json, "],");
}

static void add_sides(struct buffer *json, const struct exported *exported)
{
	const char *names[SIDES] = {exported->before, reader_name(exported->histogram->profile->replay->reader)};

	buffer_add_string(json, "\"comparison\":true,\"slices\":1,\"threads\":[");
	for (int side = 0; side < SIDES; side++) {
		open_thread(json, path_basename(names[side]), 0, 0);
		for (u32 node = 0; node < exported->flame->nodes.count; node++)
			if (exported->flame->nodes.at[node].self[side])
				add_weight(json, 0, node, exported->flame->nodes.at[node].self[side]);
		json_close(json, "]},");
	}
	json_close(json, "],");
}

static void add_data(struct buffer *json, const struct exported *exported, const char *title)
{
	const struct replay *replay = exported->histogram->profile->replay;
	const struct view *view = exported->histogram->view;

	buffer_add_format(json, "{\"isTime\":%s,\"lost\":%" PRIu64 ",", view->counts_time ? "true" : "false",
			  replay_lost_samples(replay));
	add_field(json, "title", title);
	add_field(json, "event", view->title);
	add_field(json, "kernel", recording_feature_string(replay->recording, FEATURE_OSRELEASE));
	add_field(json, "processor", recording_feature_string(replay->recording, FEATURE_CPUDESC));
	add_tree(json, exported->flame);
	if (exported->before)
		add_sides(json, exported);
	else
		add_timeline(json, exported);
	buffer_add_string(json, "\"sources\":[");
	if (exported->sources)
		page_source_add(json, exported);
	json_close(json, "]}");
}

void page_write(struct output *output, const struct exported *exported)
{
	struct buffer *out = &output->text;
	const char *const scripts[] = {page_model, page_flame, page_timeline, page_functions, page_main};
	AUTO_FREE char *title = exported_title(exported);
	AUTO_BUFFER json = {0};
	AUTO_BUFFER packed = {0};

	add_data(&json, exported, title);
	compress_gzip(&packed, json.at, json.size);
	buffer_add_string(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
			       "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
			       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
			       "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n<title>");
	xml_add_text(out, title);
	buffer_add_format(out, " - perf</title>\n<style>\n%s</style>\n%s<script id=\"data\" type=\"text/plain\">",
			  page_style, page_body);
	base64_add(out, packed.at, packed.size);
	buffer_add_string(out, "</script>\n");
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
		buffer_add_format(out, "<script>\n%s</script>\n", scripts[i]);
	buffer_add_string(out, "</html>\n");
}
