#include "event/opening.h"

#include "base/error.h"
#include "base/text.h"
#include "data/format.h"
#include "event/modifiers.h"
#include "event/ring.h"
#include "event/tracepoints.h"

#include <fcntl.h>
#include <mntent.h>
#include <sys/ioctl.h>

int cgroup_open(const char *name)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	AUTO_FREE char *path = NULL;

	/* The controller belongs to version 2 unless a version 1 hierarchy has claimed it. */
	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
		bool claimed = string_equal(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event");

		if (claimed || (!path && string_equal(mount->mnt_type, "cgroup2"))) {
			free(path);
			path = string_format("%s/%s", mount->mnt_dir, name + strspn(name, "/"));
		}
	}
	if (mounts)
		endmntent(mounts);
	if (!path)
		return error("-G needs the cgroup file system: 'sudo mount -t cgroup2 none /sys/fs/cgroup'");

	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? error("cannot open cgroup %s: %s; /proc/PID/cgroup names a process's cgroup", path,
			      strerror(errno)) :
			fd;
}

int open_at(const struct perf_event_attr *attr, const struct place *place)
{
	return perf_event_open(attr, place->task, place->cpu, place->group_fd, place->flags);
}

int open_settling(const struct event_spec *spec, struct perf_event_attr *attr, const struct place *place)
{
	int fd;

	while ((fd = open_at(attr, place)) < 0) {
		bool denied = is_denial(errno), unsupported = errno == EINVAL || errno == EOPNOTSUPP;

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

bool can_open(const struct perf_event_attr *attr, pid_t task, int cpu)
{
	AUTO_CLOSE int fd = perf_event_open(attr, task, cpu, -1, 0);

	return fd >= 0;
}

bool opens_alone(const struct event_spec *spec, struct perf_event_attr attr, struct place place)
{
	int cause = errno;

	attr.size = ATTR_WRITTEN_SIZE;
	attr.disabled = true;
	place.group_fd = -1;

	int fd = open_settling(spec, &attr, &place);

	if (fd >= 0)
		close(fd);
	errno = cause;
	return fd >= 0;
}

/* Some PMUs insist on leaving guests out, and others cannot. Only some clocks can be read in an NMI. */
bool can_sample_cycles(clockid_t clock)
{
	for (int exclude = 0; exclude < 2; exclude++) {
		struct perf_event_attr cycles = {.size = ATTR_WRITTEN_SIZE,
						 .sample_period = INT32_MAX,
						 .disabled = true,
						 .exclude_kernel = true,
						 .exclude_hv = true,
						 .exclude_guest = exclude == 1,
						 .use_clockid = true,
						 .clockid = clock};

		if (can_open(&cycles, 0, -1))
			return true;
	}
	return false;
}

int apply_filter(int fd, const struct event_spec *spec)
{
	if (!spec->filter || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, spec->filter) == 0)
		return 0;

	AUTO_ARENA arena = {0};
	int cause = errno;
	const char *tracepoint = tracepoint_of(&arena, spec->name, spec->attr.config);
	const char *fields = tracepoint ? tracepoint_fields(&arena, tracepoint) : NULL;

	return error("the kernel refuses the filter '%s' for %s: %s; compare fields with values, as in 'fd == 1 && "
		     "count > 0'.\nIts fields are: %s%scommon_pid",
		     spec->filter, spec->name, strerror(cause), fields ?: "", fields ? ", " : "");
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
