/* Fields of tracepoints as sort keys. A sample's values for all the keys become one integer. */
#pragma once

#include "session/replay.h"

enum { MOST_FIELD_KEYS = 16 };

struct field_key {
	const char *name; /* the field's own */
	int width;	  /* that its widest value takes, if that is known */
	bool raw;	  /* a number, whatever the tracepoint's format makes of it */
	VEC(struct tep_format_field *) by_event;
};

/* Zero-initialise. */
struct field_keys {
	VEC(struct field_key) keys;
	struct interner combinations; /* of ids in the traces' `texts`: the whole text, and then one for each key */
	struct buffer whole, value;
};

/* Takes FIELD, EVENT.FIELD or SYSTEM:EVENT.FIELD, with or without "/raw". NULL if no event has such a field. */
const struct field_key *field_keys_add(struct field_keys *keys, struct traces *traces, const char *name);
void field_keys_release(struct field_keys *keys);
/* The names of the recording's fields, each once and after ", ". */
void field_keys_list(struct buffer *out, struct traces *traces);

static inline struct tep_format_field *field_key_in(const struct field_key *key, size_t event)
{
	return event < key->by_event.count ? key->by_event.at[event] : NULL;
}

/* Returns a combination. Only `with_whole` does it have the sample's whole text. */
u32 field_keys_intern(struct field_keys *keys, struct traces *traces, const struct replay_item *item, bool with_whole);
/* An id in the traces' `texts`. Part 0 is the whole text, and part n the value of the nth key. */
u32 field_keys_part(const struct field_keys *keys, u32 combination, u32 part);
