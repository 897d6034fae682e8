#include "data/features.h"

#include "base/error.h"
#include "base/text.h"

static const char *const names[FEATURES_KNOWN] = {
	"RESERVED",	 "TRACING_DATA", "BUILD_ID",	    "HOSTNAME",	  "OSRELEASE",	   "VERSION",	 "ARCH",
	"NRCPUS",	 "CPUDESC",	 "CPUID",	    "TOTAL_MEM",  "CMDLINE",	   "EVENT_DESC", "CPU_TOPOLOGY",
	"NUMA_TOPOLOGY", "BRANCH_STACK", "PMU_MAPPINGS",    "GROUP_DESC", "AUXTRACE",	   "STAT",	 "CACHE",
	"SAMPLE_TIME",	 "MEM_TOPOLOGY", "CLOCKID",	    "DIR_FORMAT", "BPF_PROG_INFO", "BPF_BTF",	 "COMPRESSED",
	"CPU_PMU_CAPS",	 "CLOCK_DATA",	 "HYBRID_TOPOLOGY", "PMU_CAPS",
};

const char *feature_name(enum feature feature)
{
	return feature < FEATURES_KNOWN ? names[feature] : "unknown";
}

bool feature_read_build_id(struct recording *recording, struct cursor *cursor)
{
	const size_t fixed = sizeof(struct build_id_record);

	cursor_u32(cursor);

	u16 misc = cursor_u16(cursor), size = cursor_u16(cursor);

	cursor_u32(cursor);

	const u8 *id = cursor_take(cursor, BUILD_ID_MAX_SIZE + 4);
	const char *path = cursor_string_field(cursor, size > fixed ? size - fixed : UINT64_MAX);

	if (cursor->overrun || !id)
		return false;
	vec_push(&recording->build_ids,
		 {
			 .path = arena_strdup(&recording->arena, path),
			 .id = build_id_from(id, misc & MISC_BUILD_ID_SIZE ? id[BUILD_ID_MAX_SIZE] : BUILD_ID_MAX_SIZE),
			 .cpumode = misc & PERF_RECORD_MISC_CPUMODE_MASK,
		 });
	verbose("build id event received for %s: %s [%d]", path,
		build_id_text(&vec_last(&recording->build_ids)->id).hex, vec_last(&recording->build_ids)->id.size);
	return true;
}

static void read_event_names(struct recording *recording, struct cursor *body)
{
	u32 count = cursor_u32(body), attr_size = cursor_u32(body);

	for (u32 i = 0; i < count && !body->overrun; i++) {
		cursor_take(body, attr_size);

		u32 id_count = cursor_u32(body);
		const char *name = feature_read_string(body);
		struct cursor ids = *body;
		struct event *event = id_count ? recording_find_event(recording, cursor_u64(&ids)) : NULL;

		cursor_take_array(body, id_count, sizeof(u64));
		if (!event && count == recording->events.count)
			event = recording->events.at[i];
		if (event && *name)
			recording_name_event(recording, event, name);
	}
}

static void read_groups(struct recording *recording, struct cursor *body)
{
	for (u32 count = cursor_u32(body); count && !body->overrun; count--) {
		const char *name = feature_read_string(body);
		u32 first = cursor_u32(body), members = cursor_u32(body);

		body->overrun |= !members || (u64)first + members > recording->events.count;
		for (u32 i = first; !body->overrun && i < first + members; i++)
			body->overrun |= recording->events.at[i]->leader->group_size > 1 &&
					 recording->events.at[i]->leader->index != first;
		if (body->overrun)
			return;

		struct event *leader = recording->events.at[first];

		leader->group_size = MAX(leader->group_size, members);
		leader->group_name =
			string_equal(name, "{anon_group}") ? NULL : arena_printable(&recording->arena, name);
		for (u32 i = first; i < first + members; i++)
			recording->events.at[i]->leader = leader;
	}
}

bool feature_apply(struct recording *recording, enum feature feature)
{
	struct cursor body = recording_feature(recording, feature);

	if (body.overrun || !body.left)
		return true;
	switch (feature) {
	case FEATURE_BUILD_ID:
		while (body.left && feature_read_build_id(recording, &body))
			;
		break;
	case FEATURE_EVENT_DESC:
		read_event_names(recording, &body);
		break;
	case FEATURE_GROUP_DESC:
		read_groups(recording, &body);
		break;
	case FEATURE_HOSTNAME:
	case FEATURE_OSRELEASE:
	case FEATURE_VERSION:
	case FEATURE_ARCH:
		feature_read_string(&body);
		break;
	default:
		break;
	}
	return !body.overrun;
}

static void describe_events(struct recording *recording)
{
	u32 attr_size = recording_attr_size(recording);
	AUTO_BUFFER body = {0};

	buffer_add_u32(&body, (u32)recording->events.count);
	buffer_add_u32(&body, attr_size);
	vec_each (event, &recording->events) {
		buffer_add(&body, (*event)->attr_bytes, attr_size);
		buffer_add_u32(&body, (u32)(*event)->ids.count);
		feature_add_string(&body, (*event)->name);
		buffer_add(&body, (*event)->ids.at, (*event)->ids.count * sizeof(u64));
	}
	recording_set_feature(recording, FEATURE_EVENT_DESC, body.at, body.size);
}

static void describe_groups(struct recording *recording)
{
	AUTO_BUFFER body = {0};
	u32 count = 0;

	buffer_add_u32(&body, count);
	vec_each (event, &recording->events) {
		if ((*event)->group_size < 2)
			continue;
		feature_add_string(&body, (*event)->group_name ? (*event)->group_name : "{anon_group}");
		buffer_add_u32(&body, (*event)->index);
		buffer_add_u32(&body, (*event)->group_size);
		*(loose_u32 *)body.at = ++count;
	}
	if (count)
		recording_set_feature(recording, FEATURE_GROUP_DESC, body.at, body.size);
}

void build_id_record_build(struct buffer *out, const struct recorded_build_id *entry, u32 type)
{
	size_t length = strnlen(entry->path, 16 * KIB);
	/* In a stream a record's size must be a multiple of 8; in the table upstream pads the path alone. */
	size_t size = type ? ALIGN_UP(sizeof(struct build_id_record) + length + 1, 8) :
			     sizeof(struct build_id_record) + ALIGN_UP(length + 1, 64);
	struct build_id_record fixed = {
		{type, (u16)(entry->cpumode | MISC_BUILD_ID_SIZE), (u16)size}, -1, .id_size = entry->id.size};

	memcpy(fixed.id, entry->id.bytes, sizeof(fixed.id));
	buffer_add(out, &fixed, sizeof(fixed));
	buffer_add(out, entry->path, length);
	buffer_add_repeated(out, '\0', (ptrdiff_t)(size - sizeof(fixed) - length));
}

static void describe_build_ids(struct recording *recording)
{
	AUTO_BUFFER body = {0};

	vec_each (entry, &recording->build_ids)
		build_id_record_build(&body, entry, 0);
	if (body.size)
		recording_set_feature(recording, FEATURE_BUILD_ID, body.at, body.size);
}

void features_describe(struct recording *recording)
{
	describe_events(recording);
	describe_groups(recording);
	describe_build_ids(recording);
}
