/* Starts, stops and reads the events that sampler.c has opened. */
#include "event/sampler.h"

#include <poll.h>
#include <sys/ioctl.h>

static void command_counters(const struct sampler *sampler, bool trackers, unsigned long request)
{
	vec_each (counter, &sampler->counters)
		if (trackers ? !counter->event : counter->event && counter->event->leader == counter->event)
			ioctl(counter->fd, request, 0);
}

void sampler_start_tracking(struct sampler *sampler)
{
	if (!sampler_starts_at_exec(sampler))
		command_counters(sampler, true, PERF_EVENT_IOC_ENABLE);
}

void sampler_start_sampling(struct sampler *sampler)
{
	if (!sampler_starts_at_exec(sampler) || sampler->sampling.delayed || sampler->was_stopped)
		command_counters(sampler, false, PERF_EVENT_IOC_ENABLE);
}

void sampler_stop_sampling(struct sampler *sampler)
{
	sampler->was_stopped = true;
	command_counters(sampler, false, PERF_EVENT_IOC_DISABLE);
}

void sampler_stop(struct sampler *sampler)
{
	sampler_stop_sampling(sampler);
	command_counters(sampler, true, PERF_EVENT_IOC_DISABLE);
}

bool sampler_target_has_exited(struct sampler *sampler)
{
	while (sampler->watched.count) {
		struct pollfd counter = {*vec_last(&sampler->watched), 0, 0};

		if (poll(&counter, 1, 0) < 1 || !(counter.revents & POLLHUP))
			return false;
		sampler->watched.count--;
	}
	return !sampler->target->system_wide;
}

static u64 counter_lost(const struct counter *counter, const struct perf_event_attr *attr)
{
	enum { VALUE_WORDS = 3, LOST = 2 };
	const struct event *event = counter->event;
	bool grouped = event && attr->read_format & PERF_FORMAT_GROUP;
	size_t words = grouped ? 1 + VALUE_WORDS * (size_t)event->leader->group_size : VALUE_WORDS;
	AUTO_FREE u64 *values = memory_zeroed(words, sizeof(u64));

	if (!(attr->read_format & FORMAT_LOST) || read(counter->fd, values, words * sizeof(u64)) < 0)
		return 0;
	return values[(grouped ? 1 + VALUE_WORDS * (event->index - event->leader->index) : 0) + LOST];
}

u64 sampler_lost(const struct sampler *sampler, const struct event *event)
{
	u64 lost = 0;

	vec_each (counter, &sampler->counters)
		if (counter->event == event && !counter->takes_wait_stacks)
			lost += counter_lost(counter, event ? &event->attr : &sampler->tracking);
	return lost;
}
