/* The records that bring a new session to where this one is, so that a file can start in the middle of a recording. */
#pragma once

#include "session/session.h"

/* They have no time, and belong to the recording's first event. */
void session_snapshot(const struct session *session, struct buffer *out);
