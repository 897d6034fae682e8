/* `perf inject --names`: writes this machine's names for the users and system calls in tracepoints' fields. */
#pragma once

#include "data/writer.h"
#include "session/traces.h"

struct number_names {
	u32 conventions[2]; /* libseccomp's, for 32-bit and 64-bit programs */
	TABLE(struct { struct named_number key; }) looked_up;
};

/* Fails unless the recording is of this machine. */
int number_names_init(struct number_names *names, const struct session *session);
void number_names_release(struct number_names *names);

/* Call before the sample is added to the writer. */
void number_names_take(struct number_names *names, struct traces *traces, const struct sample *sample,
		       struct writer *writer);
