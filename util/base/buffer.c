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

/* Returns where the digits end. They are written in place: copying them at once would wait for each store. */
ALWAYS_INLINE char *number_room(struct buffer *buffer, int digits, int width, char fill)
{
	enum { WIDEST = 24 };
	size_t size = (size_t)MAX(digits, MIN(width, WIDEST));
	char *start = memset(buffer_room(buffer, WIDEST), fill, WIDEST);

	buffer->size += size;
	return start + size;
}

void buffer_add_decimal(struct buffer *buffer, u64 value, int width, char fill)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233"
				    "34353637383940414243444546474849505152535455565758596061626364656667"
				    "6869707172737475767778798081828384858687888990919293949596979899";
	int digits = 1;

	for (u64 limit = 10; digits < 20 && value >= limit; limit *= 10)
		digits++;

	char *at = number_room(buffer, digits, width, fill);

	for (; digits >= 2; digits -= 2, value /= 100)
		memcpy(at -= 2, pairs + 2 * (value % 100), 2);
	if (digits)
		at[-1] = (char)('0' + value);
}

void buffer_add_hex(struct buffer *buffer, u64 value, int width, char fill)
{
	char *at = number_room(buffer, (67 - __builtin_clzll(value | 1)) / 4, width, fill);

	do
		*--at = "0123456789abcdef"[value % 16];
	while (value /= 16);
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
