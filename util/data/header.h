/* Reads what surrounds a file's records: its header, attrs and feature sections. */
#pragma once

#include "data/recording.h"

struct file_layout {
	struct file_header header; /* in host order */
	bool pipe;		   /* only the magic was there: the rest comes as records */
	bool unfinished;	   /* the recorder never wrote the features */
	bool cut;		   /* the file ends before its features do */
	int damaged_feature;	   /* one that could not be read, or 0 */
	u64 data_end;		   /* UINT64_MAX when records run to the end of the input */
};

/* Leaves `fd` at the first record. `name` is for messages. */
int header_read(int fd, const char *name, struct recording *recording, struct file_layout *layout);

/* Adds an event from an attr in the recording's byte order; NULL when its size is impossible. */
struct event *header_read_attr(struct recording *recording, struct cursor *cursor);
/* Old recordings name events by their config, in entries that are also the body of a record. */
void header_name_by_config(struct recording *recording, u64 config, const char *name, size_t room);
