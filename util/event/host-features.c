#include "event/host-features.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/version.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>

static void add_cpu_description(struct recording *recording)
{
	AUTO_CLOSE int fd = open_regular("/proc/cpuinfo");
	char first_cpu[1024] = {0}; /* the whole file is slow to make on a large machine */
	char *line = read(fd, first_cpu, sizeof(first_cpu) - 1) > 0 ? strstr(first_cpu, "model name") : NULL;
	char *name = line ? strstr(line, ": ") : NULL;

	if (name) {
		*strchrnul(name, '\n') = '\0';
		recording_set_feature_string(recording, FEATURE_CPUDESC, name + strlen(": "));
	}
}

static void add_command_line(struct recording *recording, char *const *arguments)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	AUTO_BUFFER body = {0};
	u32 count = 0;

	while (arguments[count])
		count++;
	buffer_add_u32(&body, count + 1);
	feature_add_string(&body, program ? program : "perf");
	for (u32 i = 0; i < count; i++)
		feature_add_string(&body, arguments[i]);
	recording_set_feature(recording, FEATURE_CMDLINE, body.at, body.size);
}

static void add_clock(struct recording *recording, clockid_t clock)
{
	struct timespec resolution = {0};
	const struct PACKED {
		u32 version, clock;
		u64 wall, now;
	} data = {1, (u32)clock, clock_ns(CLOCK_REALTIME), clock_ns(clock)};

	clock_getres(clock, &resolution);
	recording_set_feature(recording, FEATURE_CLOCKID, &(u64){timespec_ns(resolution)}, sizeof(u64));
	recording_set_feature(recording, FEATURE_CLOCK_DATA, &data, sizeof(data));
}

void host_features_add(struct recording *recording, char *const *arguments, clockid_t clock)
{
	const u32 cpus[] = {(u32)get_nprocs_conf(), (u32)get_nprocs()};
	u64 memory_kib = (u64)get_phys_pages() * (u64)getpagesize() / KIB;
	struct utsname system = {0};

	uname(&system);
	recording_set_feature_string(recording, FEATURE_HOSTNAME, system.nodename);
	recording_set_feature_string(recording, FEATURE_OSRELEASE, system.release);
	recording_set_feature_string(recording, FEATURE_VERSION, PERF_VERSION);
	recording_set_feature_string(recording, FEATURE_ARCH, system.machine);
	recording_set_feature(recording, FEATURE_NRCPUS, cpus, sizeof(cpus));
	recording_set_feature(recording, FEATURE_TOTAL_MEM, &memory_kib, sizeof(memory_kib));
	add_cpu_description(recording);
	add_command_line(recording, arguments);
	add_clock(recording, clock);
}
