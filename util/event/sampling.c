#include "event/sampling.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <strings.h>

#define MAX_RATE_SETTING "kernel.perf_event_max_sample_rate"

enum { DEFAULT_FREQUENCY = 4000 };

static u64 highest_frequency(void)
{
	return (u64)read_number("/proc/sys/kernel/perf_event_max_sample_rate", INT32_MAX);
}

static int set_positive(const struct option *option, const char *argument, u64 *value)
{
	if (argument && (!parse_u64(argument, 0, value) || !*value || *value > INT64_MAX))
		return option_error(option, "takes a whole number above 0, not '%s'", argument);
	return 0;
}

int sampling_set_frequency(const struct option *option, const char *argument, UNUSED bool negated)
{
	struct sampling *sampling = option->value;
	bool highest = argument && strcasecmp(argument, "max") == 0;

	sampling->frequency = highest ? highest_frequency() : 0;
	return highest ? 0 : set_positive(option, argument, &sampling->frequency);
}

int sampling_set_period(const struct option *option, const char *argument, UNUSED bool negated)
{
	struct sampling *sampling = option->value;

	sampling->period = 0;
	return set_positive(option, argument, &sampling->period);
}

int sampling_set_ring_size(const struct option *option, const char *argument, bool negated)
{
	struct sampling *sampling = option->value;
	size_t page = (size_t)getpagesize();
	u64 bytes = 0;

	sampling->ring_size = 0;
	if (negated)
		return 0;
	if (parse_u64(argument, 0, &bytes))
		bytes = MIN(bytes, UINT32_MAX) * page;
	else if (!parse_size(argument, &bytes))
		bytes = 0;
	if (!bytes || bytes > 1024 * MIB)
		return option_error(option, "takes a number of pages, or a size such as 4M, up to 1G; not '%s'",
				    argument);
	for (sampling->ring_size = page; sampling->ring_size < bytes;)
		sampling->ring_size *= 2;
	return 0;
}

int sampling_set_clock(const struct option *option, const char *argument, bool negated)
{
	static const struct {
		const char *name;
		clockid_t id;
	} clocks[] = {
		{"monotonic", CLOCK_MONOTONIC}, {"mono", CLOCK_MONOTONIC},    {"monotonic_raw", CLOCK_MONOTONIC_RAW},
		{"raw", CLOCK_MONOTONIC_RAW},	{"realtime", CLOCK_REALTIME}, {"real", CLOCK_REALTIME},
		{"boottime", CLOCK_BOOTTIME},	{"boot", CLOCK_BOOTTIME},     {"tai", CLOCK_TAI},
	};
	const char *name = negated ? "mono" : strncasecmp(argument, "CLOCK_", 6) == 0 ? argument + 6 : argument;
	u64 number;

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		if (parse_u64(name, 10, &number) ? number == (u64)clocks[i].id :
						   strcasecmp(name, clocks[i].name) == 0) {
			((struct sampling *)option->value)->clock = clocks[i].id;
			return 0;
		}
	}
	return option_error(option, "takes monotonic, monotonic_raw, realtime, boottime or tai, not '%s'", argument);
}

int sampling_set_call_graph(const struct option *option, const char *argument, bool negated)
{
	struct sampling *sampling = option->value;
	const char *depth = argument ? after_prefix(argument, "fp,") : NULL;

	sampling->call_graph = negated ? CALL_GRAPH_NONE : CALL_GRAPH_FRAME_POINTERS;
	if (!argument || string_equal(argument, "fp") ||
	    (depth && parse_u64(depth, 0, &sampling->max_kernel_chain) && sampling->max_kernel_chain <= UINT16_MAX))
		return 0;
	return option_error(option, "takes fp or fp,DEPTH, not '%s'", argument);
}

void sampling_choose_frequency(struct sampling *sampling)
{
	u64 highest = highest_frequency(), wanted = sampling->frequency ? sampling->frequency : DEFAULT_FREQUENCY;

	if (!sampling->period && sampling->frequency > highest)
		warning("sampling at %" PRIu64 " Hz, the most that " MAX_RATE_SETTING
			" allows; for more, run 'sudo sysctl " MAX_RATE_SETTING "=%" PRIu64 "'",
			highest, wanted);
	sampling->frequency = MIN(wanted, highest);
}

void sampling_fill_attr(const struct sampling *sampling, const struct event_spec *spec, struct perf_event_attr *attr)
{
	*attr = spec->attr;
	attr->size = ATTR_WRITTEN_SIZE;
	attr->sample_id_all = attr->use_clockid = true;
	attr->clockid = sampling->clock;
	attr->read_format = PERF_FORMAT_ID;
	attr->freq = !sampling->period;
	attr->sample_period = sampling->period ? sampling->period : sampling->frequency;
	/* With a period in the sample, the kernel ignores a software event's fixed period and samples every time. */
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | (attr->freq ? PERF_SAMPLE_PERIOD : 0);
	if (sampling->sample_cpu)
		attr->sample_type |= PERF_SAMPLE_CPU;
	if (sampling->data_addresses)
		attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
	if (sampling->call_graph) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->sample_max_stack = (u16)sampling->max_kernel_chain;
	}
	if (spec->reads_group) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format |= spec->group_size == 1 ? 0 : PERF_FORMAT_GROUP;
		/* The leader's samples speak for the whole group. */
		if (!spec->group_size)
			attr->sample_period = attr->freq = 0;
	}
	if (sampling->all_user || sampling->all_kernel) {
		attr->exclude_kernel = sampling->all_user;
		attr->exclude_user = sampling->all_kernel;
	}
}
