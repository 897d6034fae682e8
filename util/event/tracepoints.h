/* This kernel's tracepoints, through libtracefs. $TRACEFS_PATH stands in for tracefs, as it does upstream. */
#pragma once

#include "data/recording.h"

/*
 * Call one of these before any of libtracefs, which would otherwise mount tracefs and leave it mounted. They give
 * its folder, or NULL if it cannot be read; the second then says why.
 */
const char *tracefs_folder(void);
const char *tracefs_folder_needed(void);

/* Appends the names that match the two shell patterns, sorted. None without tracefs. */
void tracepoint_names(struct arena *arena, const char *systems, const char *events, string_vec *names);
/* The contents of a file of that tracepoint, such as "id" or "format", for the caller to free; or NULL. */
char *tracepoint_file(const char *name, const char *file);
/* "int fd, size_t count"; or NULL if it has none of its own. */
const char *tracepoint_fields(struct arena *arena, const char *tracepoint);
/* SYSTEM:EVENT of the tracepoint with this id, or NULL. The name of its event tells where to look first. */
const char *tracepoint_of(struct arena *arena, const char *name, u64 id);
/* Stores the formats of the recording's tracepoints, if it has any. */
int tracepoints_describe(struct recording *recording);
