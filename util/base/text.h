/* Strings from users and from recordings. */
#pragma once

#include "base/buffer.h"

static inline bool string_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

/* What follows `prefix`, or NULL. */
static inline const char *after_prefix(const char *string, const char *prefix)
{
	return starts_with(string, prefix) ? string + strlen(prefix) : NULL;
}

bool ends_with(const char *string, const char *suffix);

/* The length of the printable UTF-8 character that the text starts with, or 0. */
size_t printable_length(const char *text);
/* Adds valid UTF-8 without control characters: any other byte becomes \xNN. */
void buffer_add_printable(struct buffer *buffer, const char *string);
/* From `start` on, puts `stand_in` over the first byte of each `separator`, which may be NULL or empty. */
void buffer_mask_separator(struct buffer *buffer, size_t start, const char *separator, char stand_in);
/* `string` itself when it is printable already. */
const char *arena_printable(struct arena *arena, const char *string);

/* The whole string must be one unsigned number. Base 0 also takes 0x. */
bool parse_u64(const char *string, int base, u64 *value);
/* A number with an optional K, M, G (powers of 1024) or B. */
bool parse_size(const char *string, u64 *bytes);
/* "0-3,8" */
bool parse_cpu_list(const char *string, int_vec *cpus);
bool int_vec_has(const int_vec *list, int value);

/* Splits at commas outside any brackets, so that a C++ name stays whole. Empty items are dropped. */
void split_list(struct arena *arena, const char *list, string_vec *items);

/* Edits from one to the other, counting a swap of neighbours as one. */
size_t edit_distance(const char *a, const char *b);

/* Of the byte-order mark that some editors start UTF-8 with, or 0. */
static inline size_t bom_length(const char *text)
{
	return starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
}
