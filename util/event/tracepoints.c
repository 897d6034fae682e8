#include "event/tracepoints.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <glob.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <tracefs.h>

/* A mount that is attached nowhere goes away with us. */
static char *mount_detached(void)
{
	AUTO_CLOSE int setup = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	int mount = setup < 0 || syscall(SYS_fsconfig, setup, FSCONFIG_CMD_CREATE, NULL, NULL, 0) ?
			    -1 :
			    (int)syscall(SYS_fsmount, setup, FSMOUNT_CLOEXEC, 0);

	return mount < 0 ? NULL : string_format("/proc/self/fd/%d", mount);
}

static const char *mounted_folder(void)
{
	static char *folder;
	const char *given = getenv("TRACEFS_PATH");

	if (folder)
		return folder;
	if ((given && *given) || tracefs_tracing_dir_is_mounted(false, &given) == 1)
		folder = string_copy(given);
	else
		folder = mount_detached();
	if (folder)
		tracefs_set_tracing_dir(folder);
	return folder;
}

const char *tracefs_folder(void)
{
	const char *folder = mounted_folder();
	AUTO_FREE char *events = folder ? string_format("%s/events", folder) : NULL;

	return events && access(events, R_OK | X_OK) == 0 ? folder : NULL;
}

const char *tracefs_folder_needed(void)
{
	const char *folder = tracefs_folder();

	if (!folder && mounted_folder())
		error("cannot read %s/events, where tracepoints and probes are: %s;\nrun perf with sudo, or allow it "
		      "with 'sudo mount -o remount,mode=755 %s'",
		      mounted_folder(), strerror(errno), mounted_folder());
	else if (!folder)
		error("tracepoints and probes need tracefs, which is not mounted;\nrun perf with sudo, or mount it "
		      "with 'sudo mount -t tracefs -o mode=755 none /sys/kernel/tracing'");
	return folder;
}

void tracepoint_names(struct arena *arena, const char *systems, const char *events, string_vec *names)
{
	const char *folder = tracefs_folder();
	glob_t found = {0};

	if (!folder || strchr(systems, '/') || strchr(events, '/') || *systems == '.' || *events == '.')
		return;

	/* Only those with an id can be opened; listing every event's folder to learn that would be slow. */
	AUTO_FREE char *pattern = string_format("%s/events/%s/%s/id", folder, systems, events);

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = arena_strdup(arena, found.gl_pathv[i] + strlen(folder) + strlen("/events/"));

		*strrchr(name, '/') = '\0';
		*strchr(name, '/') = ':';
		vec_push(names, name);
	}
	globfree(&found);
}

char *tracepoint_file(const char *name, const char *file)
{
	AUTO_FREE char *system = string_copy(name);
	char *event = strchr(system, ':');

	if (!event || !tracefs_folder())
		return NULL;
	*event++ = '\0';
	return tracefs_event_file_read(NULL, system, event, file, NULL);
}
