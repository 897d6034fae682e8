#include "data/private.h"

static const struct {
	u16 version;
	size_t least_size;
} known[PRIVATE_TYPES] = {
	[PRIVATE_START] = {1, 0},
	[PRIVATE_END] = {1, 0},
	[PRIVATE_FILE_HASH] = {1, sizeof(struct private_file_hash)},
	[PRIVATE_TRACKING_LOST] = {1, sizeof(struct private_tracking_lost)},
	[PRIVATE_KERNEL_BUILD_ID] = {1, sizeof(struct private_kernel_build_id)},
	[PRIVATE_MODULE_SECTIONS] = {1, sizeof(struct private_module_sections)},
	[PRIVATE_OBJECT] = {1, sizeof(struct private_object)},
	[PRIVATE_NAMES] = {1, 0},
	[PRIVATE_DETAILS] = {1, sizeof(u32)},
	[PRIVATE_TRACING_DATA] = {1, 0},
	[PRIVATE_NUMBER_NAME] = {1, sizeof(struct named_number) + 1},
};

const struct private_record *private_record_from(const struct record_header *header)
{
	const struct private_record *private = (const void *)header;

	if (header->type != RECORD_EVENT_UPDATE || header->size < sizeof(*private) || private->kind != PRIVATE_KIND)
		return NULL;
	return private->size <= header->size - sizeof(*private) ? private : NULL;
}

bool private_record_is_known(const struct private_record *private)
{
	return private->type && private->type < PRIVATE_TYPES && private->version == known[private->type].version &&
	       private->size >= known[private->type].least_size;
}

const void *private_payload(const struct record_header *header, enum private_type type)
{
	const struct private_record *private = private_record_from(header);

	return private && private->type == type && private_record_is_known(private) ? private->payload : NULL;
}

void private_record_build(struct buffer *out, const struct recording *recording, enum private_type type, u64 time,
			  const void *payload, size_t size)
{
	size_t padded = ALIGN_UP(size, 8);
	struct private_record private = {
		.header = {RECORD_EVENT_UPDATE, 0, (u16)(sizeof(private) + padded)},
		.kind = PRIVATE_KIND,
		.event_id = recording->events.at[0]->ids.at[0],
		.time = time,
		.type = (u16)type,
		.version = known[type].version,
		.size = (u32)size,
	};

	buffer_add(out, &private, sizeof(private));
	buffer_add(out, payload, size);
	buffer_add_repeated(out, '\0', (ptrdiff_t)(padded - size));
}
