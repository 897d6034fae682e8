#include "data/recording.h"

#include "base/text.h"
#include "data/event-names.h"

void recording_release(struct recording *recording)
{
	vec_each (event, &recording->events)
		vec_release(&(*event)->ids);
	vec_release(&recording->events);
	table_release(&recording->events_by_id);
	vec_release(&recording->build_ids);
	arena_release(&recording->arena);
}

struct event *recording_add_event(struct recording *recording, const void *attr, size_t size)
{
	struct event *event = ARENA_NEW(&recording->arena, struct event);
	AUTO_BUFFER name = {0};

	memcpy(event->attr_bytes, attr, MIN(size, sizeof(event->attr_bytes)));
	event->index = (u32)recording->events.count;
	event->leader = event;
	event->group_size = 1;
	event_name_from_attr(&name, &event->attr);
	recording_name_event(recording, event, buffer_string(&name));
	vec_push(&recording->events, event);
	return event;
}

void recording_add_id(struct recording *recording, struct event *event, u64 id)
{
	vec_push(&event->ids, id);
	table_get(&recording->events_by_id, id)->event = event;
}

void recording_copy_events(struct recording *to, const struct recording *from)
{
	vec_each (each, &from->events) {
		const struct event *original = *each;
		struct event *event = recording_add_event(to, original->attr_bytes, sizeof(original->attr_bytes));

		event->name = arena_strdup(&to->arena, original->name);
		event->leader = to->events.at[original->leader->index];
		event->group_size = original->group_size;
		event->group_name = original->group_name ? arena_strdup(&to->arena, original->group_name) : NULL;
		vec_each (id, &original->ids)
			recording_add_id(to, event, *id);
		/* Our own records must name an event, and old recordings give theirs no ids. */
		if (!event->ids.count)
			recording_add_id(to, event, UINT32_MAX + (u64)event->index);
	}
}

void recording_name_event(struct recording *recording, struct event *event, const char *name)
{
	event->name = arena_printable(&recording->arena, arena_strdup(&recording->arena, name));
}

void recording_set_feature(struct recording *recording, unsigned feature, const void *body, size_t size)
{
	recording->features[feature] = (struct feature_body){arena_copy(&recording->arena, body, size), size};
}

void recording_set_feature_string(struct recording *recording, enum feature feature, const char *string)
{
	AUTO_BUFFER body = {0};

	feature_add_string(&body, string);
	recording_set_feature(recording, feature, body.at, body.size);
}

struct cursor recording_feature(const struct recording *recording, enum feature feature)
{
	const struct feature_body *body = &recording->features[feature];

	return (struct cursor){body->bytes, body->size, recording->foreign, !body->bytes};
}

const char *recording_feature_string(const struct recording *recording, enum feature feature)
{
	struct cursor body = recording_feature(recording, feature);

	return feature_read_string(&body);
}

const char *feature_read_string(struct cursor *cursor)
{
	u32 size = cursor_u32(cursor);

	return cursor_string_field(cursor, size);
}

void feature_add_string(struct buffer *body, const char *string)
{
	size_t length = strlen(string), size = ALIGN_UP(length + 1, 64);

	buffer_add_u32(body, (u32)size);
	buffer_add(body, string, length);
	buffer_add_repeated(body, '\0', (ptrdiff_t)(size - length));
}

u32 recording_attr_size(const struct recording *recording)
{
	u32 size = ATTR_WRITTEN_SIZE;

	vec_each (event, &recording->events)
		for (u32 i = size; i < ATTR_MAX_SIZE; i++)
			size = (*event)->attr_bytes[i] ? ALIGN_UP(i + 1, 8) : size;
	return size;
}
