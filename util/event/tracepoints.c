#include "event/tracepoints.h"

#include "base/error.h"
#include "base/text.h"
#include "data/tracing-data.h"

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
	static const char *folder;
	const char *given = getenv("TRACEFS_PATH");

	if (folder)
		return folder;
	if ((given && *given) || tracefs_tracing_dir_is_mounted(false, &given) == 1)
		folder = given;
	else
		folder = mount_detached();
	if (folder)
		tracefs_set_tracing_dir((char *)folder);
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

	AUTO_FREE char *pattern = string_format("%s/events/%s/%s", folder, systems, events);

	glob(pattern, GLOB_ONLYDIR, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = arena_strdup(arena, found.gl_pathv[i] + strlen(folder) + strlen("/events/"));

		/* Only those with an id can be opened. Looking is slow, and only ftrace's own may lack one. */
		if ((starts_with(name, "ftrace/") || !strpbrk(events, "*?[")) &&
		    access(arena_format(arena, "%s/id", found.gl_pathv[i]), F_OK) && errno != EACCES)
			continue;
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

const char *tracepoint_fields(struct arena *arena, const char *tracepoint)
{
	AUTO_FREE char *format = tracepoint_file(tracepoint, "format");
	AUTO_BUFFER fields = {0};

	/* Those that all tracepoints have end at an empty line. */
	for (const char *at = format ? strstr(format, "\n\n") : NULL; at && (at = strstr(at, "\tfield:"));) {
		at += strlen("\tfield:");
		buffer_add_format(&fields, "%s%.*s", fields.size ? ", " : "", (int)strcspn(at, ";"), at);
	}
	return fields.size ? arena_copy(arena, fields.at, fields.size) : NULL;
}

static bool has_id(const char *name, u64 id)
{
	AUTO_FREE char *text = tracepoint_file(name, "id");

	return text && strtoull(text, NULL, 10) == id;
}

static const char *find_by_id(struct arena *arena, const char *systems, const char *events, u64 id)
{
	AUTO_VEC string_vec names = {0};

	tracepoint_names(arena, systems, events, &names);
	vec_each (name, &names)
		if (has_id(*name, id))
			return *name;
	return NULL;
}

/* The name starts with SYSTEM:EVENT, unless it is the user's own, or a --probe's with its usual group. */
const char *tracepoint_of(struct arena *arena, const char *name, u64 id)
{
	const char *colon = strchrnul(name, ':'), *rest = colon + (*colon == ':');
	const char *event = arena_copy(arena, rest, strcspn(rest, ":/"));
	const char *guess = arena_format(arena, "%.*s:%s", (int)(colon - name), name, event);

	if (has_id(guess, id))
		return guess;
	return (*event ? find_by_id(arena, "*", event, id) : NULL) ?: find_by_id(arena, "*", "*", id);
}

/* Takes over `text`. */
static struct tracing_text kept_text(struct arena *arena, char *text)
{
	AUTO_FREE char *taken = text;

	return (struct tracing_text){arena_strdup(arena, taken ? taken : ""), taken ? strlen(taken) : 0};
}

int tracepoints_describe(struct recording *recording)
{
	struct tracing_data data = {__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, sizeof(long), (u32)getpagesize()};
	AUTO_TABLE TABLE(struct { u64 key; }) described = {0};
	AUTO_ARENA arena = {0};
	int status = 0;

	vec_each (each, &recording->events) {
		const struct event *event = *each;

		if (status || event->attr.type != PERF_TYPE_TRACEPOINT || table_find(&described, event->attr.config))
			continue;
		table_get(&described, event->attr.config);

		const char *name =
			tracefs_folder_needed() ? tracepoint_of(&arena, event->name, event->attr.config) : NULL;

		if (name)
			vec_push(&data.tracepoints, {arena_copy(&arena, name, strcspn(name, ":")),
						     kept_text(&arena, tracepoint_file(name, "format"))});
		if (!name || !vec_last(&data.tracepoints)->format.size)
			status = error("cannot read the format of %s from tracefs; run perf with sudo", event->name);
	}
	if (!status && data.tracepoints.count) {
		data.header_page = kept_text(&arena, tracefs_instance_file_read(NULL, "events/header_page", NULL));
		data.header_event = kept_text(&arena, tracefs_instance_file_read(NULL, "events/header_event", NULL));
		data.printk_formats = kept_text(&arena, tracefs_instance_file_read(NULL, "printk_formats", NULL));
		tracing_data_store(recording, &data);
	}
	vec_release(&data.tracepoints);
	return status;
}
