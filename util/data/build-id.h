/* The bytes that tell one build of a file from another: its GNU build-id, or a hash of its contents. */
#pragma once

#include "data/format.h"

/* Bytes past `size` are zero. Longer ids are cut to 20 bytes, as they are in perf.data. */
struct build_id {
	u8 size;
	u8 bytes[BUILD_ID_MAX_SIZE];
};

struct build_id_text {
	char hex[2 * BUILD_ID_MAX_SIZE + 1];
};

struct build_id build_id_from(const void *bytes, size_t size);
/* The whole text must be hex, of two to 20 bytes. */
bool build_id_parse(const char *hex, struct build_id *id);
struct build_id_text build_id_text(const struct build_id *id);

/* Ignores the sizes, because old recordings pad every id with zeros. An empty id matches nothing. */
static inline bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}
