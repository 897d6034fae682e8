#include "event/workload.h"

#include "base/error.h"
#include "base/text.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, PATIENCE_MS = 2000 };

static sigset_t inherited_mask;
static bool mask_changed;

int catch_stop_signals(int another)
{
	struct sigaction hangup;
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGCHLD);
	if (another)
		sigaddset(&caught, another);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&caught, SIGHUP);
	mask_changed = sigprocmask(SIG_BLOCK, &caught, &inherited_mask) == 0;
	return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

static _Noreturn void wait_then_execute(int gate, char **argv, bool output_to_stderr)
{
	char go;

	if (output_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		if (mask_changed)
			sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
		execvp(argv[0], argv);
		send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_FOUND);
}

int workload_prepare(struct workload *workload, char **argv, bool output_to_stderr)
{
	int ends[2];

	*workload = (struct workload){.name = argv[0], .gate = -1};
	if (!argv[0])
		return 0;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno("cannot prepare to run %s", argv[0]);

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_errno("cannot start a process for %s", argv[0]);
	if (pid == 0) {
		close(ours);
		wait_then_execute(theirs, argv, output_to_stderr);
	}
	/* An inherited SIG_IGN would throw the exit status away. */
	signal(SIGCHLD, SIG_DFL);
	workload->pid = pid;
	workload->gate = take_fd(&ours);
	return 0;
}

static const char *cure_for(const char *name, int cause)
{
	if (cause != ENOENT)
		return "check that it is a program that you may execute";
	if (string_equal(name, "dwarf") || starts_with(name, "dwarf,") || string_equal(name, "fp") ||
	    string_equal(name, "lbr"))
		return "-g takes no value, so choose a kind of call chain as in 'perf record --call-graph dwarf'";
	return "check the name and PATH";
}

int workload_start(struct workload *workload)
{
	AUTO_CLOSE int gate = take_fd(&workload->gate);
	int cause = 0;

	if (!workload->pid)
		return 0;
	if (send(gate, "", 1, MSG_NOSIGNAL) < 0)
		cause = errno;
	else if (TEMP_FAILURE_RETRY(read(gate, &cause, sizeof(cause))) <= 0)
		return 0;
	error("cannot run '%s': %s; %s", workload->name, strerror(cause), cure_for(workload->name, cause));
	return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static u64 timeval_ns(struct timeval time)
{
	return (u64)time.tv_sec * NS_PER_SECOND + (u64)time.tv_usec * NS_PER_US;
}

bool workload_poll(struct workload *workload)
{
	struct rusage usage;

	if (workload->pid && !workload->ended && wait4(workload->pid, &workload->status, WNOHANG, &usage) > 0) {
		workload->ended = true;
		workload->time = (struct cpu_time){timeval_ns(usage.ru_utime), timeval_ns(usage.ru_stime)};
		workload->switches = (u64)(usage.ru_nvcsw + usage.ru_nivcsw);
	}
	return workload->ended;
}

void workload_stop(struct workload *workload)
{
	workload_stop_with(workload, SIGTERM);
}

void workload_stop_with(struct workload *workload, int signal_number)
{
	cleanup_close(&(int){take_fd(&workload->gate)});
	if (!workload->pid || workload_poll(workload))
		return;
	kill(workload->pid, signal_number);
	for (int waited = 0; waited < PATIENCE_MS && !workload_poll(workload); waited++)
		usleep(1000);
	if (!workload->ended)
		warning("%s (process %d) is still running", workload->name, workload->pid);
	workload->pid = 0;
}
