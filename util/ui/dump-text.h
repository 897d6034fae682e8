/* `report --stats` and -D: the records themselves, counted and shown byte by byte. */
#pragma once

#include "session/replay.h"
#include "ui/output.h"

/* Reads the whole recording. With `records`, each one is shown before the counts. */
void dump_text_print(struct output *output, struct replay *replay, bool records);
