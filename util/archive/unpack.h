/*
 * `perf archive --unpack`. Nothing is extracted by its name: each file is checked against the id that it claims and
 * then stored like any other cache entry, so an archive cannot write anywhere else.
 */
#pragma once

/* A recording in the archive goes to the current folder. What is sound is kept even when -1 is returned. */
int archive_unpack(const char *path);
