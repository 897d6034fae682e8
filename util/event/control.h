/* --control: lines of commands from another program, each answered with "ack" once it has been carried out. */
#pragma once

#include "base/buffer.h"

enum control_command { CONTROL_NONE, CONTROL_ENABLE, CONTROL_DISABLE, CONTROL_SNAPSHOT, CONTROL_STOP, CONTROL_PING };

struct control {
	int commands; /* to poll; -1 when there is none, or its writer has gone */
	int answers;
	struct buffer unread;
};

/* "fifo:COMMANDS[,ANSWERS]", "fd:COMMANDS[,ANSWERS]" or NULL. Release it even after a failure. */
int control_open(struct control *control, const char *description);
void control_release(struct control *control);

/* Call when `commands` is readable. */
void control_read(struct control *control);
/* The next whole command that has been read. */
enum control_command control_next(struct control *control);
void control_acknowledge(const struct control *control);
