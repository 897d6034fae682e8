/* What a recording says about itself: its events, features and build-ids. The reader fills it; the writer stores it. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/table.h"
#include "data/build-id.h"

struct event {
	/* Zero-extended; `attr.size` says how much was recorded. */
	union {
		struct perf_event_attr attr;
		u8 attr_bytes[ATTR_MAX_SIZE];
	};
	const char *name; /* printable */
	u32 index;
	u64_vec ids;
	struct event *leader; /* itself, outside a group */
	u32 group_size;	      /* of a leader, counting itself */
	const char *group_name;
};

struct recorded_build_id {
	const char *path;
	struct build_id id;
	u16 cpumode;
};

/* Zero-initialise. Events and strings last as long as the recording. */
struct recording {
	VEC(struct event *) events;
	TABLE(struct {
		u64 key;
		struct event *event;
	}) events_by_id;
	VEC(struct recorded_build_id) build_ids;
	struct feature_body {
		const void *bytes; /* NULL when the feature is absent */
		size_t size;
	} features[FEATURE_BITS];
	bool foreign;	/* feature bodies are in the other byte order */
	u64 written_at; /* wall-clock nanoseconds of the file's last change; 0 for a stream */
	u64 last_exit;	/* when the last task ended, by its own clock; looked for only if it has no time of day */
	struct arena arena;
};

void recording_release(struct recording *recording);

/* Takes an attr in host order. The event is named after its attr until it gets a better name. */
struct event *recording_add_event(struct recording *recording, const void *attr, size_t size);
void recording_add_id(struct recording *recording, struct event *event, u64 id);
/* Gives an empty recording the same events, with their ids and groups. */
void recording_copy_events(struct recording *to, const struct recording *from);
void recording_name_event(struct recording *recording, struct event *event, const char *name);

static inline struct event *recording_find_event(const struct recording *recording, u64 id)
{
	__auto_type found = table_find(&recording->events_by_id, id);

	return found ? found->event : NULL;
}

/* Copies the body. */
void recording_set_feature(struct recording *recording, unsigned feature, const void *body, size_t size);
void recording_set_feature_string(struct recording *recording, enum feature feature, const char *string);
/* A cursor that is overrun at once when the feature is absent. */
struct cursor recording_feature(const struct recording *recording, enum feature feature);
/* A feature that is one string; "" when it is absent. */
const char *recording_feature_string(const struct recording *recording, enum feature feature);

static inline bool recording_has_feature(const struct recording *recording, enum feature feature)
{
	return recording->features[feature].bytes != NULL;
}

/* A string as features store it: a length, then padded bytes. */
const char *feature_read_string(struct cursor *cursor);
void feature_add_string(struct buffer *body, const char *string);

/* An event that carries only mapping and task records. */
static inline bool event_is_dummy(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

/* Each sample is a time off the CPU, and its period that time in nanoseconds. */
static inline bool event_is_waits(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && strcmp(event->name, WAITS_EVENT_NAME) == 0;
}

static inline bool event_has_trace(const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT && event->attr.sample_type & PERF_SAMPLE_RAW;
}

/* The size that all the attrs are written with: ATTR_WRITTEN_SIZE, unless one uses a later field. */
u32 recording_attr_size(const struct recording *recording);
