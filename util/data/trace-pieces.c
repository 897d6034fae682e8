#include "data/trace-pieces.h"

#include "base/text.h"

#define PRINT_FORMAT "\nprint fmt: "

enum { MOST_PIECES = 64, MOST_REMEMBERED = 4096, LONGEST_KEY = 64, WIDEST_NUMBER = 20 };

enum piece_kind { BY_LIBRARY, DECIMAL, SIGNED, HEX, STRING_HERE, STRING_ELSEWHERE };

struct piece {
	enum piece_kind kind;
	u32 offset, size; /* of the field */
	u8 bits, width;
	char fill;
	const char *tail; /* the text up to the next conversion */

	struct tep_event *event; /* whose print format is this piece alone */
	bool is_remembered;
	VEC(const struct tep_format_field *) inputs;
	struct interner keys;
	VEC(const char *) texts; /* by key */
};

void trace_pieces_release(struct trace_pieces *pieces)
{
	vec_each (piece, &pieces->pieces) {
		if (piece->event)
			tep_free(piece->event->tep);
		vec_release(&piece->inputs);
		interner_release(&piece->keys);
		vec_release(&piece->texts);
	}
	vec_release(&pieces->pieces);
	arena_release(&pieces->arena);
}

/* The length up to the next comma that is outside all quotes and brackets, or up to the line's end. */
static size_t argument_length(const char *text)
{
	const char *at = text;
	char quote = 0;

	for (int depth = 0; *at && (quote || (*at != '\n' && (depth || *at != ','))); at++) {
		if (quote && *at == '\\' && at[1])
			at++;
		else if (quote ? *at == quote : *at == '"' || *at == '\'')
			quote = (char)(quote ? 0 : *at);
		else if (!quote)
			depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
	}
	return (size_t)(at - text);
}

/* NULL if it has an escape other than those of a quote and a backslash. */
static const char *literal_text(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_copy(arena, text, length), *to = copy;

	for (const char *from = copy; *from; from++) {
		if (*from == '\\' && (!*++from || !strchr("\"\\", *from)))
			return NULL;
		*to++ = *from;
	}
	*to = '\0';
	return copy;
}

/* Finds the bytes of an argument that is a field, or an item of an array, as it is. */
static const struct tep_format_field *locate(struct piece *piece, struct tep_event *event,
					     const struct tep_print_arg *argument)
{
	while (argument->type == TEP_PRINT_TYPE && argument->typecast.item &&
	       string_equal(argument->typecast.type, "unsigned long") && tep_get_long_size(event->tep) == sizeof(u64))
		argument = argument->typecast.item;

	bool is_item = argument->type == TEP_PRINT_OP && string_equal(argument->op.op, "[") &&
		       argument->op.right->type == TEP_PRINT_ATOM;
	const struct tep_print_arg *named = is_item ? argument->op.left : argument;
	const char *name = named->type == TEP_PRINT_FIELD	       ? named->field.name :
			   named->type == TEP_PRINT_STRING && !is_item ? named->string.string :
									 NULL;
	const struct tep_format_field *field = name ? tep_find_any_field(event, name) : NULL;

	if (!field || (named->type == TEP_PRINT_STRING) != !!(field->flags & TEP_FIELD_IS_DYNAMIC))
		return NULL;
	piece->size = is_item ? field->elementsize : (u32)field->size;
	piece->offset =
		(u32)field->offset + (is_item ? (u32)strtoul(argument->op.right->atom.atom, NULL, 0) * piece->size : 0);
	return (u64)piece->offset + piece->size <= (u64)field->offset + (u64)field->size ? field : NULL;
}

/* Returns what follows the conversion if it is one that needs no library; else NULL. */
static const char *choose_kind(struct piece *piece, struct tep_event *event, const struct tep_print_arg *argument,
			       const char *conversion)
{
	const struct tep_format_field *field = locate(piece, event, argument);
	char *at;
	unsigned long width = strtoul(conversion + 1, &at, 10);
	size_t longs = strspn(at, "l");

	if (!field || !strchr("0123456789ldiuxs", conversion[1]) || width > WIDEST_NUMBER || longs > 2 || !at[longs])
		return NULL;
	if (conversion[1] == 's') {
		bool is_whole = piece->size == (u32)field->size && field->size;

		piece->kind = !(field->flags & TEP_FIELD_IS_DYNAMIC) ? STRING_HERE : STRING_ELSEWHERE;
		return is_whole && field->flags & TEP_FIELD_IS_ARRAY && !(field->flags & TEP_FIELD_IS_RELATIVE) &&
				       argument->type != TEP_PRINT_TYPE && argument->type != TEP_PRINT_OP &&
				       (piece->kind == STRING_HERE || piece->size == sizeof(u32)) ?
			       conversion + 2 :
			       NULL;
	}
	piece->kind = at[longs] == 'x' ? HEX : at[longs] == 'u' ? DECIMAL : SIGNED;
	piece->bits = longs == 2 ? 64 : longs ? (u8)(8 * tep_get_long_size(event->tep)) : 32;
	piece->width = (u8)width;
	piece->fill = conversion[1] == '0' ? '0' : ' ';
	return strchr("diux", at[longs]) && (piece->kind != SIGNED || !width) &&
			       !(field->flags & TEP_FIELD_IS_DYNAMIC) && piece->size <= sizeof(u64) &&
			       __builtin_popcount(piece->size) == 1 ?
		       at + longs + 1 :
		       NULL;
}

/* A field counts if its name is anywhere in the argument, which errs on the safe side. */
static void find_inputs(struct piece *piece, const char *argument)
{
	const struct tep_format_field *lists[] = {piece->event->format.common_fields, piece->event->format.fields};
	size_t size = sizeof(u32);

	piece->is_remembered = !strchr(argument, '[') && !strchr(piece->event->print_fmt.format, '*');
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct tep_format_field *field = lists[i]; field; field = field->next) {
			if (!strstr(argument, field->name))
				continue;
			vec_push(&piece->inputs, field);
			size += (size_t)field->size;
			piece->is_remembered &=
				field->size && !(field->flags & (TEP_FIELD_IS_DYNAMIC | TEP_FIELD_IS_ARRAY));
		}
	}
	piece->is_remembered &= size <= LONGEST_KEY;
}

bool trace_pieces_cut(struct trace_pieces *pieces, struct tep_event *whole, const char *text,
		      const struct trace_parser *parser)
{
	const char *format = whole->print_fmt.format, *line = strstr(text, PRINT_FORMAT);
	const struct tep_print_arg *argument = whole->print_fmt.args;

	if (!format || !line || whole->flags ||
	    tep_is_file_bigendian(whole->tep) != tep_is_local_bigendian(whole->tep) || strstr(format, "%%") ||
	    strchr(format, '*'))
		return false;

	const char *rest = line + strlen(PRINT_FORMAT), *conversion = strchrnul(format, '%');

	rest += argument_length(rest);
	pieces->lead = literal_text(&pieces->arena, format, (size_t)(conversion - format));
	for (const char *next; *conversion && argument && *rest == ',' && pieces->pieces.count < MOST_PIECES;
	     conversion = next, argument = argument->next) {
		struct piece piece = {0};
		const char *tail = choose_kind(&piece, whole, argument, conversion);
		const char *expression = arena_copy(&pieces->arena, rest + 1, argument_length(rest + 1));

		next = strchrnul(conversion + 1, '%');
		rest += 1 + strlen(expression);
		piece.tail = tail ? literal_text(&pieces->arena, tail, (size_t)(next - tail)) : NULL;
		if (!piece.tail) {
			AUTO_FREE char *alone = string_format("%.*s" PRINT_FORMAT "\"%.*s\",%s\n", (int)(line - text),
							      text, (int)(next - conversion), conversion, expression);

			piece = (struct piece){BY_LIBRARY, .tail = "", .event = trace_format_parse(parser, alone)};
			if (!piece.event)
				return false;
			find_inputs(&piece, expression);
		}
		vec_push(&pieces->pieces, piece);
		if (piece.event && piece.event->flags)
			return false;
	}
	return pieces->lead && !*conversion && !argument;
}

const char *trace_print_whole(const struct tep_event *event, struct trace_seq *scratch, struct tep_record *record)
{
	trace_seq_reset(scratch);
	tep_print_event(event->tep, scratch, record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(scratch);
	return scratch->buffer;
}

static void print_by_library(struct piece *piece, struct trace_seq *scratch, struct tep_record *record, u32 generation,
			     struct buffer *out)
{
	char key[LONGEST_KEY];
	size_t size = sizeof(generation);
	u32 id = UINT32_MAX;

	if (piece->is_remembered) {
		memcpy(key, &generation, size);
		vec_each (input, &piece->inputs) {
			memcpy(key + size, (const char *)record->data + (*input)->offset, (size_t)(*input)->size);
			size += (size_t)(*input)->size;
		}
		if (piece->texts.count == MOST_REMEMBERED) {
			interner_release(&piece->keys);
			piece->texts.count = 0;
		}
		id = intern(&piece->keys, key, size);
	}
	if (id < piece->texts.count) {
		buffer_add_string(out, piece->texts.at[id]);
		return;
	}
	buffer_add_string(out, trace_print_whole(piece->event, scratch, record));
	if (piece->is_remembered)
		vec_push(&piece->texts, arena_strdup(&piece->keys.arena, scratch->buffer));
}

static void print_number(const struct piece *piece, const char *field, struct buffer *out)
{
	u64 value = piece->size == sizeof(u64) ? *(const loose_u64 *)field :
		    piece->size == sizeof(u32) ? *(const loose_u32 *)field :
		    piece->size == sizeof(u16) ? *(const loose_u16 *)field :
						 *(const u8 *)field;
	u64 mask = UINT64_MAX >> (64 - piece->bits);
	bool is_negative = piece->kind == SIGNED && value >> (piece->bits - 1) & 1;

	if (is_negative)
		buffer_add_char(out, '-');
	if (piece->kind == HEX)
		buffer_add_hex(out, value & mask, piece->width, piece->fill);
	else
		buffer_add_decimal(out, (is_negative ? -value : value) & mask, piece->width, piece->fill);
}

void trace_pieces_print(struct trace_pieces *pieces, struct trace_seq *scratch, struct tep_record *record,
			u32 generation, struct buffer *out)
{
	const char *data = record->data;

	buffer_add_string(out, pieces->lead);
	vec_each (piece, &pieces->pieces) {
		const char *field = data + piece->offset;

		if (piece->kind == BY_LIBRARY) {
			print_by_library(piece, scratch, record, generation, out);
		} else if (piece->kind == STRING_HERE) {
			buffer_add(out, field, strnlen(field, piece->size));
		} else if (piece->kind == STRING_ELSEWHERE) {
			u32 place = *(const loose_u32 *)field;

			buffer_add(out, data + (u16)place, strnlen(data + (u16)place, place >> 16));
		} else {
			print_number(piece, field, out);
		}
		buffer_add_string(out, piece->tail);
	}
}
