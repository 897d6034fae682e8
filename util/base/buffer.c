#include "base/buffer.h"

#include <stdio.h>

void buffer_add_repeated(struct buffer *buffer, char c, ptrdiff_t count)
{
	if (count <= 0)
		return;
	memset(buffer_room(buffer, (size_t)count), c, (size_t)count);
	buffer->size += (size_t)count;
}

void buffer_add_vformat(struct buffer *buffer, const char *format, va_list arguments)
{
	for (size_t room = 128;;) {
		va_list copy;

		va_copy(copy, arguments);

		int length = vsnprintf(buffer_room(buffer, room), room, format, copy);

		va_end(copy);
		if (length < 0)
			return;
		if ((size_t)length < room) {
			buffer->size += (size_t)length;
			return;
		}
		room = (size_t)length + 1;
	}
}

void buffer_add_format(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_add_vformat(buffer, format, arguments);
	va_end(arguments);
}

ALWAYS_INLINE void add_number(struct buffer *buffer, u64 value, unsigned base, int width, char fill)
{
	enum { WIDEST = 24 };
	char text[2 * WIDEST];
	int start = WIDEST;

	memset(text, fill, sizeof(text));
	do
		text[--start] = "0123456789abcdef"[value % base];
	while (value /= base);
	start = MIN(start, WIDEST - MIN(width, WIDEST));
	/* A copy of constant length is a few moves; only the number's bytes are counted. */
	memcpy(buffer_room(buffer, WIDEST), text + start, WIDEST);
	buffer->size += (size_t)(WIDEST - start);
}

void buffer_add_decimal(struct buffer *buffer, u64 value, int width, char fill)
{
	add_number(buffer, value, 10, width, fill);
}

void buffer_add_hex(struct buffer *buffer, u64 value, int width, char fill)
{
	add_number(buffer, value, 16, width, fill);
}

char *buffer_string(struct buffer *buffer)
{
	*buffer_room(buffer, 1) = '\0';
	return buffer->at;
}

void buffer_add_varint(struct buffer *buffer, u64 value)
{
	u8 *start = (u8 *)buffer_room(buffer, 10), *at = start;

	for (; value >= 0x80; value >>= 7)
		*at++ = (u8)value | 0x80;
	*at++ = (u8)value;
	buffer->size += (size_t)(at - start);
}
