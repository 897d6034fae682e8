#include "data/build-id.h"

#include <stdio.h>

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = {.size = (u8)MIN(size, BUILD_ID_MAX_SIZE)};

	memcpy(id.bytes, bytes, id.size);
	return id;
}

struct build_id_text build_id_text(const struct build_id *id)
{
	struct build_id_text text = {{0}};

	for (size_t i = 0; i < id->size; i++)
		snprintf(text.hex + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}
