#include "record/rotation.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <stdio.h>
#include <time.h>

#define HUNDREDTH (10 * NS_PER_MS)

int rotation_set_trigger(const struct option *option, const char *argument, bool negated)
{
	static const char units[] = "smhd";
	static const u64 seconds[] = {1, 60, 3600, 86400};
	struct rotation_options *options = option->value;

	options->enabled = !negated;
	options->size = options->interval = 0;
	if (!argument || string_equal(argument, "signal"))
		return 0;

	char *end;
	u64 count = strtoull(argument, &end, 10);
	const char *unit = end[0] && !end[1] ? strchr(units, end[0]) : NULL;

	if (unit && count && count <= UINT16_MAX * 86400ULL / seconds[unit - units])
		options->interval = count * seconds[unit - units] * NS_PER_SECOND;
	else if (unit || !*end || !parse_size(argument, &options->size) || !options->size)
		return option_error(option,
				    "takes signal, a size such as 100M, or a time such as 30s, 5m, 1h or 1d; not '%s'",
				    argument);
	return 0;
}

bool rotation_is_due(const struct rotation *rotation, u64 size, u64 now)
{
	const struct rotation_options *options = &rotation->options;

	/* Each file opens with all the threads and mappings, which alone may be over the limit. */
	return (options->size && size >= MAX(options->size, 2 * rotation->opening_size)) ||
	       (options->interval && now >= rotation->file_began + options->interval);
}

static char *name_at(const char *path, u64 wall_time)
{
	time_t seconds = (time_t)(wall_time / NS_PER_SECOND);
	struct tm local = {0};
	char stamp[32];

	localtime_r(&seconds, &local);
	strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", &local);
	return string_format("%s.%s%02" PRIu64, path, stamp, wall_time % NS_PER_SECOND / HUNDREDTH);
}

const char *rotation_file_away(struct rotation *rotation, const char *path)
{
	u64 now = clock_ns(CLOCK_REALTIME);
	char *name = name_at(path, now);
	struct stat taken;

	while (lstat(name, &taken) == 0) {
		free(name);
		name = name_at(path, now += HUNDREDTH);
	}
	if (rename(path, name)) {
		error_errno("cannot rename %s to %s", path, name);
		free(name);
		return NULL;
	}
	if (rotation->finished.count && rotation->finished.count >= rotation->options.most_files) {
		if (rotation->options.most_files)
			unlink(rotation->finished.at[0]);
		free(rotation->finished.at[0]);
		vec_splice(&rotation->finished, 0, 1, 0);
	}
	vec_push(&rotation->finished, name);
	return name;
}

void rotation_release(struct rotation *rotation)
{
	vec_each (name, &rotation->finished)
		free(*name);
	vec_release(&rotation->finished);
}
