#include "event/control.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <poll.h>

#define LONGEST_LINE (4 * KIB)

/* Opened for writing too, it neither blocks now nor ends when a writer closes it. */
static int open_fifo(const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISFIFO(status.st_mode))
		return error("--control needs a FIFO at '%s'; make one with mkfifo", path);

	int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? error_errno("cannot open %s for --control", path) : fd;
}

static int take_descriptor(const char *text)
{
	u64 number;
	int fd = parse_u64(text, 10, &number) && number <= INT32_MAX ? fcntl((int)number, F_DUPFD_CLOEXEC, 0) : -1;

	return fd < 0 ? error("--control names the descriptor '%s', which is not open; open it as in 'exec 10<>FIFO'",
			      text) :
			fd;
}

int control_open(struct control *control, const char *description)
{
	*control = (struct control){-1, -1};
	if (!description)
		return 0;

	int (*open_end)(const char *) = starts_with(description, "fifo:") ? open_fifo :
					starts_with(description, "fd:")	  ? take_descriptor :
									    NULL;

	if (!open_end)
		return error("--control takes fifo:COMMANDS[,ANSWERS] or fd:COMMANDS[,ANSWERS], not '%s'", description);

	AUTO_FREE char *ends = string_copy(strchr(description, ':') + 1);
	char *answers = ends;

	control->commands = open_end(strsep(&answers, ","));
	if (control->commands >= 0 && answers)
		control->answers = open_end(answers);
	return control->commands < 0 || (answers && control->answers < 0) ? -1 : 0;
}

void control_release(struct control *control)
{
	cleanup_close(&control->commands);
	cleanup_close(&control->answers);
	buffer_release(&control->unread);
}

void control_read(struct control *control)
{
	ssize_t got = read(control->commands, buffer_room(&control->unread, LONGEST_LINE), LONGEST_LINE);

	if (got > 0)
		control->unread.size += (size_t)got;
	else if (!got || errno != EAGAIN)
		close(take_fd(&control->commands));
}

/* Programs that were written for upstream may end a command with a NUL, or not at all. */
enum control_command control_next(struct control *control)
{
	static const char *const names[] = {"", "enable", "disable", "snapshot", "stop", "ping"};
	struct buffer *unread = &control->unread;

	while (unread->size) {
		size_t length = strcspn(buffer_string(unread), "\r\n"), taken = MIN(length + 1, unread->size);
		AUTO_FREE char *line = string_format("%.*s", (int)length, unread->at);
		enum control_command command = ARRAY_SIZE(names) - 1;
		bool may_go_on = false;

		for (; command && !string_equal(line, names[command]); command--)
			may_go_on |= length == unread->size && starts_with(names[command], line);
		if (!command && may_go_on)
			break;
		memmove(unread->at, unread->at + taken, unread->size -= taken);
		if (command)
			return command;
		if (length) {
			warning("--control has no command '%s'; it takes enable, disable, snapshot, stop and ping",
				line);
			control_acknowledge(control);
		}
	}
	return CONTROL_NONE;
}

void control_acknowledge(const struct control *control)
{
	static const char answer[] = "ack\n"; /* upstream sends the NUL too, and its clients read five bytes */

	/* A program that never reads its answers must not stall the recording. */
	if (poll(&(struct pollfd){control->answers, POLLOUT, 0}, 1, 0) == 1)
		write_all(control->answers, answer, sizeof(answer));
}
