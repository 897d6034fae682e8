/* Where a recording is written. An existing file is not touched until the new one is sure to be wanted. */
#pragma once

#include "base/common.h"

struct destination {
	int fd;
	bool stream;	  /* standard output */
	const char *path; /* as the user gave it, or `other_path` if that could not be had */
	char *other_path;
	int folder;
	char *place;	 /* the same by way of `folder`, which no link can change; NULL if it is written in place */
	bool nameless;	 /* it does not have even that name yet */
	char *temporary; /* the file's name until it is published */
};

/*
 * "-" is standard output. The file has mode 0600. A name that another perf is still writing is refused. From now on a
 * limit on file size shows as a failed write.
 */
int destination_open(struct destination *destination, const char *path);
/* Gives the file its name, and keeps what had that name as NAME.old. */
int destination_publish(struct destination *destination);
/* Says that a write failed with this errno. Returns -1. */
int destination_complain(const struct destination *destination, int cause);
/* Removes the file unless it was published. */
void destination_close(struct destination *destination);

/* For text, which is written in place and keeps no NAME.old. Returns a descriptor, or says why it cannot. */
int destination_open_plain(const char *path, int flags);
