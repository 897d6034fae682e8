/* Reads the stack of a thread while it sleeps, without stopping it. That takes the permission that ptrace does. */
#pragma once

#include "session/threads.h"
#include "unwind/unwinder.h"

/* Zero-initialise. */
struct sleeper {
	/* As it fell asleep. Without them, only the two that /proc gives are known. */
	struct {
		u64 abi, mask, values[MAX_REGISTERS];
	} registers;
	u64_vec chain; /* the user part of a call chain; empty if there is none to be had */
	u64 read_at;   /* for the caller, who must make sure that the thread slept all the while */
};

void sleeper_keep_registers(struct sleeper *sleeper, const struct sample_registers *registers);
void sleeper_read(struct sleeper *sleeper, const struct thread *thread, struct unwinder *unwinder,
		  struct buffer *scratch);
