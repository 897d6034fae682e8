#include "ui/header-text.h"

#include "base/clock.h"
#include "base/text.h"
#include "data/features.h"
#include "ui/attr-text.h"

#include <time.h>

static void add_string(struct buffer *text, struct cursor *body)
{
	buffer_add_printable(text, feature_read_string(body));
}

static void add_time(struct buffer *text, const char *label, u64 time)
{
	buffer_add_string(text, label);
	buffer_add_seconds(text, time, 0, false);
}

static void add_date(struct buffer *text, u64 nanoseconds, const char *format)
{
	time_t seconds = (time_t)(nanoseconds / NS_PER_SECOND);
	struct tm parts = {0};

	localtime_r(&seconds, &parts);
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	text->size += strftime(buffer_room(text, 64), 64, format, &parts);
}

static void add_events(struct buffer *text, const struct recording *recording)
{
	vec_each (event, &recording->events) {
		buffer_add_format(text, "# event : name = %s, ", (*event)->name);
		vec_each (id, &(*event)->ids)
			buffer_add_format(text, "%s %" PRIu64, id == (*event)->ids.at ? ", id = {" : ",", *id);
		buffer_add_string(text, (*event)->ids.count ? " }, " : ", ");
		attr_text_add(text, *event, " = ");
		buffer_add_char(text, '\n');
	}
}

static void add_groups(struct buffer *text, const struct recording *recording)
{
	vec_each (each, &recording->events) {
		const struct event *event = *each, *leader = event->leader;

		if (leader->group_size < 2)
			continue;
		if (event == leader)
			buffer_add_format(text, "# group: %s{", leader->group_name ? leader->group_name : "");
		buffer_add_format(text, "%s%s", event->name,
				  event->index + 1 == leader->index + leader->group_size ? "}\n" : ",");
	}
}

static void add_clock(struct buffer *text, struct cursor *body)
{
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "monotonic",
		[CLOCK_MONOTONIC_RAW] = "monotonic_raw",
		[CLOCK_BOOTTIME] = "boottime",
		[CLOCK_TAI] = "tai",
	};

	cursor_u32(body);

	u32 clock = cursor_u32(body);
	u64 wall = cursor_u64(body), then = cursor_u64(body);
	const char *name = clock < ARRAY_SIZE(names) && names[clock] ? names[clock] : "unknown";

	buffer_add_format(text, "# clockid: %s (%u)\n# reference time: ", name, clock);
	add_date(text, wall, "%F %T");
	buffer_add_format(text, ".%06" PRIu64, wall % NS_PER_SECOND / NS_PER_US);
	add_time(text, " = ", wall);
	buffer_add_string(text, " (TOD) = ");
	buffer_add_seconds(text, then, 0, true);
	buffer_add_format(text, " (%s)\n", name);
}

static void add_sample_times(struct buffer *text, struct cursor *body)
{
	u64 first = cursor_u64(body), last = cursor_u64(body);

	add_time(text, "# time of first sample : ", first);
	add_time(text, "\n# time of last sample : ", last);
	buffer_add_format(text, "\n# sample duration : %10.3f ms\n", (double)(last - first) / (double)NS_PER_MS);
}

static void add_pmus(struct buffer *text, struct cursor *body)
{
	buffer_add_string(text, "# pmu mappings: ");
	for (u32 left = cursor_u32(body); left && !body->overrun; left--) {
		u32 type = cursor_u32(body);

		add_string(text, body);
		buffer_add_format(text, " = %u%s", type, left > 1 ? ", " : "");
	}
	buffer_add_char(text, '\n');
}

static void add_command_line(struct buffer *text, struct cursor *body)
{
	buffer_add_string(text, "# cmdline : ");
	for (u32 left = cursor_u32(body); left && !body->overrun; left--) {
		add_string(text, body);
		buffer_add_char(text, ' ');
	}
	buffer_add_char(text, '\n');
}

static void add_feature(struct buffer *text, const struct recording *recording, enum feature feature)
{
	static const char *const labels[FEATURES_KNOWN] = {
		[FEATURE_HOSTNAME] = "hostname", [FEATURE_OSRELEASE] = "os release", [FEATURE_VERSION] = "perf version",
		[FEATURE_ARCH] = "arch",	 [FEATURE_CPUDESC] = "cpudesc",	     [FEATURE_CPUID] = "cpuid",
	};
	struct cursor body = recording_feature(recording, feature);
	u32 numbers[4];

	if (labels[feature]) {
		buffer_add_format(text, "# %s : ", labels[feature]);
		add_string(text, &body);
		buffer_add_char(text, '\n');
	} else if (feature == FEATURE_NRCPUS || feature == FEATURE_COMPRESSED) {
		for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
			numbers[i] = cursor_u32(&body);
		if (feature == FEATURE_NRCPUS)
			buffer_add_format(text, "# nrcpus online : %u\n# nrcpus avail : %u\n", numbers[1], numbers[0]);
		else if (numbers[1] == COMPRESSION_ZSTD)
			buffer_add_format(text, "# compressed : Zstd, level = %u, ratio = %u\n", numbers[2],
					  numbers[3]);
	} else if (feature == FEATURE_TOTAL_MEM) {
		buffer_add_format(text, "# total memory : %" PRIu64 " kB\n", cursor_u64(&body));
	} else if (feature == FEATURE_CMDLINE) {
		add_command_line(text, &body);
	} else if (feature == FEATURE_BRANCH_STACK) {
		buffer_add_string(text, "# contains samples with branch stack\n");
	} else if (feature == FEATURE_PMU_MAPPINGS) {
		add_pmus(text, &body);
	} else if (feature == FEATURE_GROUP_DESC) {
		add_groups(text, recording);
	} else if (feature == FEATURE_SAMPLE_TIME) {
		add_sample_times(text, &body);
	} else if (feature == FEATURE_CLOCK_DATA) {
		add_clock(text, &body);
	}
}

void header_text_add(struct buffer *text, struct reader *reader)
{
	const struct recording *recording = reader_recording(reader);
	const struct file_layout *layout = reader_layout(reader);
	const struct file_section *data = &layout->header.data;

	buffer_add_string(text, "# ========\n");
	if (recording->written_at) {
		buffer_add_string(text, "# captured on    : ");
		add_date(text, recording->written_at, "%a %b %e %T %Y\n");
	}
	if (!layout->pipe)
		buffer_add_format(text,
				  "# header version : 1\n# data offset    : %" PRIu64 "\n# data size      : %" PRIu64
				  "\n# feat offset    : %" PRIu64 "\n",
				  data->offset, data->size, data->offset + data->size);
	for (enum feature feature = FEATURE_TRACING_DATA; feature < FEATURES_KNOWN; feature++) {
		if (feature == FEATURE_EVENT_DESC)
			add_events(text, recording);
		else if (recording_has_feature(recording, feature))
			add_feature(text, recording, feature);
	}
	buffer_add_string(text, "# missing features: ");
	for (enum feature feature = FEATURE_TRACING_DATA; feature < FEATURES_KNOWN; feature++)
		if (!recording_has_feature(recording, feature))
			buffer_add_format(text, "%s ", feature_name(feature));
	buffer_add_string(text, "\n# ========\n#\n");
}
