#include "base/compress.h"

#include <lzma.h>

#define STEP (256 * KIB)

bool decompress_xz(struct buffer *out, const void *packed, size_t size, size_t limit)
{
	lzma_stream stream = {.next_in = packed, .avail_in = size};
	lzma_ret status = lzma_stream_decoder(&stream, limit, LZMA_CONCATENATED);

	while (status == LZMA_OK && out->size <= limit) {
		stream.next_out = (u8 *)buffer_room(out, STEP);
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		out->size += STEP - stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}
