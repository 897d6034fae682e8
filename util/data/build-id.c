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

bool build_id_parse(const char *hex, struct build_id *id)
{
	size_t length = strspn(hex, "0123456789abcdef");

	*id = (struct build_id){.size = (u8)MIN(length / 2, BUILD_ID_MAX_SIZE)};
	for (size_t i = 0; i < id->size; i++)
		id->bytes[i] = (u8)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
	return !hex[length] && length == 2U * id->size && id->size >= 2;
}
