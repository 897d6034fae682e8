#include "probe/installed.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "event/opening.h"
#include "event/tracepoints.h"
#include "probe/syntax.h"

#include <signal.h>
#include <tracefs.h>

static char *control_path(bool in_kernel)
{
	return string_format("%s/%cprobe_events", tracefs_folder(), in_kernel ? 'k' : 'u');
}

static int send_command(bool in_kernel, const char *command)
{
	AUTO_FREE char *path = control_path(in_kernel);
	/* O_TRUNC would remove everyone's probes. */
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

	return fd < 0 ? -1 : write_all(fd, command, strlen(command));
}

static void add_line(char *line, bool in_kernel, installed_vec *probes)
{
	struct installed_probe probe = {.in_kernel = in_kernel, .returns = *line == 'r'};

	strsep(&line, ":");
	probe.group = strsep(&line, "/");
	probe.name = strsep(&line, " ");
	probe.place = strsep(&line, " ");
	probe.arguments = line ?: "";
	if (probe.place)
		vec_push(probes, probe);
}

int installed_read(struct arena *arena, installed_vec *probes)
{
	if (!tracefs_folder_needed())
		return -1;
	for (int in_kernel = 1; in_kernel >= 0; in_kernel--) {
		AUTO_FREE char *path = control_path(in_kernel);
		AUTO_BUFFER text = {0};

		if (buffer_add_file(&text, path) && errno != ENOENT)
			return error("cannot read %s: %s; run perf with sudo", path, strerror(errno));
		for (char *rest = arena_strdup(arena, buffer_string(&text)); rest;)
			add_line(strsep(&rest, "\n"), in_kernel, probes);
	}
	return 0;
}

int installed_remove(const struct installed_probe *probe)
{
	AUTO_FREE char *command = string_format("-:%s/%s\n", probe->group, probe->name);

	return send_command(probe->in_kernel, command);
}

static bool name_is_taken(const struct plan *plan, const struct planned_event *event)
{
	AUTO_FREE char *folder = string_format("%s/events/%s/%s", tracefs_folder(), event->group, event->name);

	for (const struct planned_event *earlier = plan->events.at; earlier < event; earlier++)
		if (string_equal(earlier->group, event->group) && string_equal(earlier->name, event->name))
			return true;
	return access(folder, F_OK) == 0;
}

int plan_settle_names(struct plan *plan, bool renaming)
{
	if (!tracefs_folder_needed())
		return -1;
	vec_each (event, &plan->events) {
		const char *base = event->name;

		for (int copy = 1; name_is_taken(plan, event); copy++) {
			if (!renaming)
				return error("there is an event %s:%s already; remove it with 'perf probe -d %s:%s', "
					     "name the new one with NAME=, or add it under a numbered name with -f",
					     event->group, base, event->group, base);
			event->name = arena_format(&plan->arena, "%.*s_%d", MAX_EVENT_NAME - 5, base, copy);
		}
	}
	return 0;
}

/* What the kernel has logged about that command, or NULL. The caller frees it. */
static char *logged_reason(const char *command)
{
	AUTO_FREE char *entry = tracefs_error_last(NULL);
	const char *reason = entry && strstr(entry, command) ? strstr(entry, "error: ") : NULL;

	return reason ? string_format("%.*s", (int)strcspn(reason + strlen("error: "), "\n"),
				      reason + strlen("error: ")) :
			NULL;
}

static int explain_refusal(const struct planned_event *event, const char *command, int cause)
{
	AUTO_FREE char *path = control_path(event->in_kernel);
	AUTO_FREE char *reason = logged_reason(command);

	if (access(path, F_OK))
		return error("this kernel cannot probe %s: it was built without CONFIG_%cPROBE_EVENTS",
			     event->in_kernel ? "itself or its modules" : "programs", event->in_kernel ? 'K' : 'U');
	if (is_denial(cause))
		return error("cannot write to %s: %s; %s", path, strerror(cause),
			     geteuid() ? "run perf with sudo" : "a kernel in lockdown allows no probes");
	return error("the kernel refuses the probe on %s: %s%s\n  %s", event->description, reason ?: strerror(cause),
		     cause == EILSEQ ?
			     "; choose an offset at which an instruction starts" :
		     event->in_kernel && cause == EINVAL && (!reason || strstr(reason, "register probe")) ?
			     "; code that probes depend on, or that is marked notrace or noinstr, cannot be probed" :
			     "",
		     command);
}

static void remove_events(const struct plan *plan, const struct planned_event *end)
{
	for (const struct planned_event *event = plan->events.at; event < end; event++)
		if (installed_remove(&(struct installed_probe){event->group, event->name, event->in_kernel}))
			error_errno("cannot remove %s:%s again", event->group, event->name);
}

static int install_all(const struct plan *plan)
{
	vec_each (event, &plan->events) {
		vec_each (probe, &event->probes) {
			AUTO_BUFFER command = {0};

			add_definition(&command, event, *probe);
			verbose("writing %s", buffer_string(&command));
			if (send_command(event->in_kernel, buffer_string(&command)) == 0)
				continue;
			explain_refusal(event, command.at, errno);
			remove_events(plan, event + (probe > event->probes.at));
			return -1;
		}
	}
	return 0;
}

int plan_install(const struct plan *plan)
{
	sigset_t all, before;

	/* A signal must not leave half of them. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	int status = install_all(plan);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return status;
}
