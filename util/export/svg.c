/* A flame graph. In a comparison a box is as wide as before and after together, so that nothing which changed is
 * hidden. */
#include "export/formats.h"

#include "export/escape.h"
#include "ui/amount.h"
#include "ui/short-name.h"

#include <math.h>

enum { WIDTH = 1200, MARGIN = 10, ROW = 17, TOP = 64, BOTTOM = 12 };

#define LEAST_WIDTH 0.1
#define LETTER_WIDTH 7.25

EMBED_TEXT(svg_script, "util/export/web/svg.js");

struct picture {
	struct buffer *out;
	const struct exported *exported;
	const struct flame *flame;
	double scale; /* pixels for each unit of weight */
	int floor;
};

static double width_of(const struct picture *picture, u32 node)
{
	const u64 *total = picture->flame->nodes.at[node].total;

	return ((double)total[0] + (double)total[1]) * picture->scale;
}

static int depth_of(const struct picture *picture, u32 node)
{
	int deepest = 0;

	each_child_of (child, picture->flame, node) {
		int depth = width_of(picture, child) >= LEAST_WIDTH ? depth_of(picture, child) : 0;

		deepest = MAX(deepest, depth);
	}
	return deepest + 1;
}

static void add_colour(const struct picture *picture, u32 node)
{
	static const int hues[] = {[CODE_USER] = 18,
				   [CODE_KERNEL] = 200,
				   [CODE_GENERATED] = 95,
				   [CODE_INLINED] = 36,
				   [CODE_WAITING] = 262};
	const struct label *label = flame_label(picture->flame, node);
	const u64 *total = picture->flame->nodes.at[node].total;
	u32 hash = hash_bytes(label->name, strlen(label->name));

	if (picture->exported->before) {
		double change = ((double)total[1] - (double)total[0]) / (double)MAX(MAX(total[0], total[1]), 1);

		buffer_add_format(picture->out, "hsl(%d,%.0f%%,%.0f%%)", change > 0 ? 4 : 212,
				  MIN(fabs(change) * 400, 85), 90 - 26 * fabs(change));
	} else if (label->kind == CODE_THREAD) {
		buffer_add_string(picture->out, "hsl(220,10%,84%)");
	} else {
		buffer_add_format(picture->out, "hsl(%u,%d%%,%u%%)", (u32)hues[label->kind] + hash % 18,
				  label->kind == CODE_GENERATED ? 50 : 85, 66 + hash / 18 % 10);
	}
}

static void add_weight(const struct picture *picture, u32 node)
{
	const u64 *total = picture->flame->nodes.at[node].total;
	bool is_time = picture->exported->histogram->view->counts_time;

	buffer_add_string(picture->out, amount_text(total[0], is_time).text);
	if (picture->exported->before)
		buffer_add_format(picture->out, " before, %s after", amount_text(total[1], is_time).text);
	else
		buffer_add_format(picture->out, ", %.2f%%",
				  percent_of(total[0], picture->flame->nodes.at[FLAME_ROOT].total[0]));
}

static void add_box(const struct picture *picture, u32 node, double x, int y)
{
	struct buffer *out = picture->out;
	const char *name = flame_label(picture->flame, node)->name;
	double width = width_of(picture, node);
	int letters = (int)((width - 6) / LETTER_WIDTH);
	AUTO_BUFFER shown = {0};

	buffer_add_string(out, "<g><title>");
	xml_add_text(out, name);
	buffer_add_string(out, " (");
	add_weight(picture, node);
	buffer_add_format(out, ")</title><rect x=\"%.3f\" y=\"%d\" width=\"%.3f\" height=\"%d\" rx=\"2\" fill=\"", x, y,
			  width, ROW - 1);
	add_colour(picture, node);
	buffer_add_format(out, "\"/><text x=\"%.1f\" y=\"%d\">", x + 3, y + ROW - 5);
	if (letters >= 3)
		short_name_add(&shown, name, letters);
	xml_add_text(out, buffer_string(&shown));
	buffer_add_string(out, "</text></g>\n");
	each_child_of (child, picture->flame, node) {
		if (width_of(picture, child) >= LEAST_WIDTH)
			add_box(picture, child, x, y - ROW);
		x += width_of(picture, child);
	}
}

void svg_write(struct output *output, const struct exported *exported)
{
	struct buffer *out = &output->text;
	struct picture picture = {out, exported, exported->flame, 1};
	AUTO_FREE char *title = exported_title(exported);

	picture.scale = (WIDTH - 2 * MARGIN) / MAX(width_of(&picture, FLAME_ROOT), 1);
	picture.floor = TOP + ROW * depth_of(&picture, FLAME_ROOT);
	buffer_add_format(out,
			  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
			  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
			  "font-family=\"ui-monospace,DejaVu Sans Mono,Menlo,Consolas,monospace\" font-size=\"12\">\n"
			  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fcfcfa\"/>\n"
			  "<text x=\"%d\" y=\"26\" font-size=\"17\" font-weight=\"bold\">",
			  WIDTH, picture.floor + BOTTOM, WIDTH, picture.floor + BOTTOM, MARGIN);
	xml_add_text(out, title);
	buffer_add_format(out, "</text>\n<text x=\"%d\" y=\"46\" fill=\"#555\">", MARGIN);
	xml_add_text(out, exported->histogram->view->title);
	buffer_add_string(out, ": ");
	add_weight(&picture, FLAME_ROOT);
	buffer_add_string(out,
			  exported->before ? ". Red got slower and blue faster; widths are the two together." : "");
	buffer_add_format(out,
			  "</text>\n<text id=\"search\" x=\"%d\" y=\"26\" text-anchor=\"end\" fill=\"#555\" "
			  "cursor=\"pointer\"></text>\n<g id=\"boxes\" cursor=\"pointer\">\n",
			  WIDTH - MARGIN);
	add_box(&picture, FLAME_ROOT, MARGIN, picture.floor - ROW);
	buffer_add_format(out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", svg_script);
}
