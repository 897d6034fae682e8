#include "event/opening.h"

#include "base/error.h"
#include "event/modifiers.h"
#include "event/ring.h"

#include <sys/ioctl.h>

int open_at(const struct perf_event_attr *attr, const struct place *place)
{
	return perf_event_open(attr, place->task, place->cpu, place->group_fd, place->flags);
}

int open_settling(const struct event_spec *spec, struct perf_event_attr *attr, const struct place *place)
{
	int fd;

	while ((fd = open_at(attr, place)) < 0) {
		bool denied = errno == EACCES || errno == EPERM, unsupported = errno == EINVAL || errno == EOPNOTSUPP;

		if (denied && !attr->exclude_kernel && !attr->exclude_user && !spec->chose_levels &&
		    place_thread(place) >= 0) {
			attr->exclude_kernel = attr->exclude_hv = true;
			attr->exclude_callchain_kernel = !!(attr->sample_type & PERF_SAMPLE_CALLCHAIN);
		} else if (spec->most_precise && attr->precise_ip && errno != ESRCH) {
			attr->precise_ip--;
		} else if (unsupported && attr->exclude_guest && !spec->chose_guests) {
			attr->exclude_guest = false;
			attr->precise_ip = spec->attr.precise_ip;
		} else if (unsupported && attr->inherit && attr->sample_type & PERF_SAMPLE_READ) {
			attr->inherit = false; /* allowed from Linux 6.12 */
		} else {
			break;
		}
	}
	return fd;
}

int apply_filter(int fd, const struct event_spec *spec)
{
	if (spec->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, spec->filter))
		return error("the kernel refuses the filter '%s' for %s: %s; compare the fields that 'perf list "
			     "--details' gives it, as in 'fd == 1 && count > 0'",
			     spec->filter, spec->name, strerror(errno));
	return 0;
}

char *user_only_name(const char *name)
{
	const char *tail = name + strlen(name);

	while (tail > name && !strchr(":/", tail[-1]))
		tail--;
	return string_format("%s%su", name, tail > name && are_modifiers(tail) ? "" : ":");
}

void raise_soft_limit(__rlimit_resource_t resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resource, &limit);
	}
}
