#include "probe/temporary.h"

#include "base/error.h"
#include "base/text.h"
#include "event/tracepoints.h"
#include "probe/installed.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define GROUP_PREFIX "perf_run_"
#define FIRST_PID_NAMESPACE 0xeffffffc

enum { PATIENCE_MS = 10000, RETRY_MS = 10 };

/* Probes belong to the whole machine, and a process id only to a container. */
static const char *group_of(struct arena *arena, long pid)
{
	struct stat space;

	if (stat("/proc/self/ns/pid", &space) || space.st_ino == FIRST_PID_NAMESPACE)
		return arena_format(arena, GROUP_PREFIX "%ld", pid);
	return arena_format(arena, GROUP_PREFIX "%ld_%jx", pid, (uintmax_t)space.st_ino);
}

/* Removes the probes of that run, and of any whose process has gone. False if one of the former is in use. */
static bool remove_probes_of(pid_t owner)
{
	AUTO_VEC installed_vec probes = {0};
	AUTO_ARENA arena = {0};
	bool done = true;

	installed_read(&arena, &probes);
	vec_each (probe, &probes) {
		long pid = strtol(after_prefix(probe->group, GROUP_PREFIX) ?: "", NULL, 10);

		if (pid > 0 && pid <= INT32_MAX && string_equal(probe->group, group_of(&arena, pid)) &&
		    (pid == owner || (kill((pid_t)pid, 0) && errno == ESRCH)) && installed_remove(probe))
			done &= pid != owner || errno != EBUSY;
	}
	return done;
}

static _Noreturn void wait_then_remove(int lifeline, pid_t owner)
{
	sigset_t all;
	char nothing;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	while (TEMP_FAILURE_RETRY(read(lifeline, &nothing, 1)) > 0)
		;
	/* A process that is killed closes its files in no order, so its events may be open a little longer. */
	for (int waited = 0; !remove_probes_of(owner); waited += RETRY_MS) {
		if (waited >= PATIENCE_MS) {
			warning("the probes of this run are still in use; remove them with 'perf probe -d "
				"\"" GROUP_PREFIX "%d*:*\"'",
				owner);
			break;
		}
		usleep(RETRY_MS * 1000);
	}
	_exit(EXIT_SUCCESS);
}

static int start_remover(struct temporary_probes *probes)
{
	pid_t owner = getpid();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno("cannot prepare to remove the probes");

	AUTO_CLOSE int theirs = ends[0];
	AUTO_CLOSE int ours = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_errno("cannot start a process to remove the probes");
	if (pid == 0) {
		close(ours);
		wait_then_remove(theirs, owner);
	}
	/* What kills our process group must not reach it. */
	setpgid(pid, pid);
	probes->remover = pid;
	probes->lifeline = take_fd(&ours);
	return 0;
}

/* It may be in quotes. */
static const char *take_word(struct arena *arena, const char **text)
{
	const char *start = *text + strspn(*text, " ");
	bool quoted = *start == '"';
	size_t length = strcspn(start + quoted, quoted ? "\"" : " ");

	*text = start + quoted + length;
	*text += **text != '\0';
	return arena_copy(arena, start + quoted, length);
}

/* Returns what follows "-x PROGRAM", "-m MODULE", "-k VMLINUX" or a path. */
static const char *take_subject(struct arena *arena, const char *text, struct subject_options *subject)
{
	for (const char *rest = text;; text = rest) {
		const char *word = take_word(arena, &rest);

		if (string_equal(word, "-x"))
			subject->program = take_word(arena, &rest);
		else if (string_equal(word, "-m"))
			subject->module = take_word(arena, &rest);
		else if (string_equal(word, "-k"))
			subject->vmlinux = take_word(arena, &rest);
		else if (!subject_options_take_path(subject, word))
			return text;
	}
}

/* The kernel has them in the run's own group. The list keeps their usual one, so that runs can be compared. */
static int install_and_list(struct plan *plan, struct event_list *list)
{
	const char *run_group = group_of(&plan->arena, getpid());
	AUTO_VEC string_vec usual_groups = {0};
	AUTO_BUFFER names = {0};

	vec_each (event, &plan->events) {
		vec_push(&usual_groups, event->group);
		event->group = run_group;
	}
	if (plan_settle_names(plan, true) || plan_install(plan))
		return -1;
	vec_each (event, &plan->events)
		buffer_add_format(&names, "%s%s:%s", names.size ? "," : "", run_group, event->name);
	if (event_list_parse(list, buffer_string(&names)))
		return -1;
	for (size_t i = 0; i < usual_groups.count; i++)
		list->specs.at[list->last_added + i].name =
			arena_format(&list->arena, "%s:%s", usual_groups.at[i], plan->events.at[i].name);
	return 0;
}

int temporary_probes_add_option(const struct option *option, const char *argument, bool negated)
{
	struct temporary_probes *probes = option->value;
	AUTO_PLAN plan = {0};
	struct plan_options options = {.max_probes = DEFAULT_MAX_PROBES};

	if (negated)
		return option_accept(option, argument, negated);
	if (!tracefs_folder_needed() ||
	    plan_add(&plan, &options, take_subject(&plan.arena, argument, &options.subject)))
		return -1;
	if (!probes->remover) {
		remove_probes_of(getpid());
		if (start_remover(probes))
			return -1;
	}
	return install_and_list(&plan, probes->events);
}

void temporary_probes_release(struct temporary_probes *probes)
{
	if (!probes->remover)
		return;
	/* A child that has not run its command holds the descriptor too. */
	shutdown(probes->lifeline, SHUT_WR);
	close(probes->lifeline);
	TEMP_FAILURE_RETRY(waitpid(probes->remover, NULL, 0));
	probes->remover = 0;
	/* It may have been killed. */
	remove_probes_of(getpid());
}
