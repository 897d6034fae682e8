#include "base/text.h"

#include <ctype.h>

enum { MAX_CPU = 65535 };

bool ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string), suffix_length = strlen(suffix);

	return length >= suffix_length && string_equal(string + length - suffix_length, suffix);
}

/* mbrtowc() would depend on the locale. */
size_t printable_length(const char *text)
{
	const u8 *at = (const u8 *)text;
	static const u32 least_of_length[] = {0, 0, 0xa0, 0x800, 0x10000};

	if (at[0] < 0x80)
		return at[0] >= ' ' && at[0] != 0x7f;
	if (at[0] < 0xc0 || at[0] > 0xf4)
		return 0;

	size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
	u32 code = at[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	return code >= least_of_length[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

static size_t printable_span(const char *string)
{
	size_t span = 0;

	for (size_t length = 1; length; span += length) {
		while ((u8)(string[span] - ' ') < 0x7f - ' ')
			span++;
		length = printable_length(string + span);
	}
	return span;
}

void buffer_add_printable(struct buffer *buffer, const char *string)
{
	while (*string) {
		size_t span = printable_span(string);

		buffer_add(buffer, string, span);
		string += span;
		if (*string)
			buffer_add_format(buffer, "\\x%02x", (u8)*string++);
	}
}

void buffer_mask_separator(struct buffer *buffer, size_t start, const char *separator, char stand_in)
{
	for (char *at = buffer_string(buffer) + start; separator && *separator && (at = strstr(at, separator)); at++)
		*at = stand_in;
}

const char *arena_printable(struct arena *arena, const char *string)
{
	AUTO_BUFFER text = {0};

	if (!string[printable_span(string)])
		return string;
	buffer_add_printable(&text, string);
	return arena_copy(arena, text.at, text.size);
}

/* Returns what follows the number, or NULL. */
static const char *scan_u64(const char *string, int base, u64 *value)
{
	char *end;

	if (!isxdigit((u8)*string))
		return NULL;
	if (!base)
		base = strncasecmp(string, "0x", 2) == 0 ? 16 : 10;
	errno = 0;
	*value = strtoull(string, &end, base);
	return errno || end == string ? NULL : end;
}

bool parse_u64(const char *string, int base, u64 *value)
{
	const char *end = scan_u64(string, base, value);

	return end && !*end;
}

bool parse_size(const char *string, u64 *bytes)
{
	static const char units[] = "BKMG";
	const char *end = scan_u64(string, 10, bytes);

	if (!end || !*end)
		return end != NULL;

	const char *unit = strchr(units, toupper((u8)*end));

	return unit && !end[1] && !__builtin_mul_overflow(*bytes, BIT(10 * (unit - units)), bytes);
}

bool int_vec_has(const int_vec *list, int value)
{
	vec_each (item, list)
		if (*item == value)
			return true;
	return false;
}

bool parse_cpu_list(const char *string, int_vec *cpus)
{
	bool listed[MAX_CPU + 1] = {false};

	do {
		u64 first = 0;

		string = scan_u64(string, 10, &first);

		u64 last = first;

		if (string && *string == '-')
			string = scan_u64(string + 1, 10, &last);
		if (!string || first > last || last > MAX_CPU)
			return false;
		for (u64 cpu = first; cpu <= last; cpu++) {
			if (!listed[cpu])
				vec_push(cpus, (int)cpu);
			listed[cpu] = true;
		}
	} while (*string++ == ',');
	return !string[-1];
}

void split_list(struct arena *arena, const char *list, string_vec *items)
{
	const char *start = list;
	int depth = 0;

	for (const char *at = list;; at++) {
		if (!*at || (*at == ',' && !depth)) {
			start += strspn(start, " ");
			if (at > start)
				vec_push(items, arena_copy(arena, start, (size_t)(at - start)));
			if (!*at)
				return;
			start = at + 1;
		} else if (starts_with(at, "operator")) {
			at += strlen("operator") - 1;
			at += strspn(at + 1, "<>=-");
		} else if (strchr("<({[", *at)) {
			depth += strpbrk(at, ">)}]") != NULL;
		} else if (strchr(">)}]", *at) && depth) {
			depth--;
		}
	}
}

size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strlen(a) + 1, columns = strlen(b) + 1;
	AUTO_FREE size_t *costs = memory_zeroed(rows * columns, sizeof(*costs));

	for (size_t i = 0; i < rows; i++) {
		for (size_t j = 0; j < columns; j++) {
			size_t here = i * columns + j, cost = i + j;

			if (i && j) {
				cost = MIN(costs[here - 1], costs[here - columns]) + 1;
				cost = MIN(cost, costs[here - columns - 1] + (a[i - 1] != b[j - 1]));
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost = MIN(cost, costs[here - 2 * columns - 2] + 1);
			costs[here] = cost;
		}
	}
	return costs[rows * columns - 1];
}
