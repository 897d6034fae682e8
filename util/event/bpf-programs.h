/* KSYMBOL records for the BPF programs that are loaded already. Adds none without the privilege to list them. */
#pragma once

#include "event/proc-records.h"

void bpf_program_records(const struct record_sink *sink);
