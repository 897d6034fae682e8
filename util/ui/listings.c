#include "ui/listings.h"

#include "base/text.h"
#include "ui/attr-text.h"

static void add_group(struct buffer *text, const struct recording *recording, const struct event *leader)
{
	if (leader->group_size < 2) {
		buffer_add_string(text, leader->name);
		return;
	}
	buffer_add_format(text, "%s{", leader->group_name ? leader->group_name : "");
	for (u32 i = 0; i < leader->group_size; i++)
		buffer_add_format(text, "%s%c", recording->events.at[leader->index + i]->name,
				  i + 1 < leader->group_size ? ',' : '}');
}

void evlist_text_add(struct buffer *text, const struct recording *recording, const struct evlist_options *options)
{
	vec_each (each, &recording->events) {
		const struct event *event = *each;

		if (options->groups && event->leader != event)
			continue;
		if (options->groups) {
			add_group(text, recording, event);
		} else if (options->attrs) {
			buffer_add_format(text, "%s: ", event->name);
			attr_text_add(text, event, ": ");
		} else if (options->rates) {
			buffer_add_format(text, "%s: sample_%s=%llu", event->name, event->attr.freq ? "freq" : "period",
					  event->attr.sample_period);
		} else {
			buffer_add_string(text, event->name);
		}
		buffer_add_char(text, '\n');
	}
}

static void add_build_id(struct buffer *text, const struct build_id *id, const char *path)
{
	buffer_add_format(text, "%-*s ", 2 * BUILD_ID_MAX_SIZE, build_id_text(id).hex);
	buffer_add_printable(text, path);
	buffer_add_char(text, '\n');
}

void build_ids_text_add(struct buffer *text, struct replay *replay, bool only_hit)
{
	AUTO_INTERNER shown = {0};

	if (!only_hit && recording_has_feature(replay->recording, FEATURE_BUILD_ID)) {
		vec_each (entry, &replay->recording->build_ids)
			add_build_id(text, &entry->id, entry->path);
		return;
	}
	replay_find_hits(replay);
	vec_each (dso, &replay->session.dsos.all) {
		struct build_id id = dso_build_id(*dso);
		size_t start = text->size;

		if (!(*dso)->hit || !id.size)
			continue;
		add_build_id(text, &id, (*dso)->path);
		if (!intern_is_new(&shown, text->at + start, text->size - start))
			text->size = start;
	}
}
