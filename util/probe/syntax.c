#include "probe/syntax.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>

#define SPACES " \t\n\v\f\r"
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WORD LETTERS DIGITS "_"

enum { MAX_FILTER_DEPTH = 64 };

struct parser {
	struct arena *arena;
	const char *at;
};

static bool take(struct parser *parser, const char *text)
{
	const char *rest = after_prefix(parser->at, text);

	parser->at = rest ?: parser->at;
	return rest;
}

static char *take_span(struct parser *parser, size_t length)
{
	parser->at += length;
	return arena_copy(parser->arena, parser->at - length, length);
}

static size_t identifier_length(const char *text)
{
	return isdigit((u8)*text) ? 0 : strspn(text, WORD);
}

static bool take_number(struct parser *parser, u64 limit, u64 *value)
{
	const char *digits = take_span(parser, strspn(parser->at, WORD));

	return parse_u64(digits, starts_with(digits, "0x") ? 0 : 10, value) && *value <= limit;
}

/* How much of the text is a C++ operator, in which signs and spaces have no other meaning. */
static size_t operator_length(const char *text)
{
	const char *rest = after_prefix(text, "operator");

	if (!rest || strspn(rest, WORD))
		return 0;
	if (starts_with(rest, " new") || starts_with(rest, " delete") ||
	    (*rest == ' ' && rest[1 + strspn(rest + 1, WORD " :*&")] == '('))
		return strlen("operator ") + strspn(rest + 1, WORD " *&");

	size_t signs = strspn(rest, "+-*/%^&|~!=<>,");

	if (signs && starts_with(rest + signs - 1, "%return"))
		signs--;
	return strlen("operator") + signs + starts_with(rest + signs, " <");
}

/* The same for what may follow a function's parameters. */
static size_t qualifier_length(const char *text)
{
	static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};

	for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++) {
		const char *rest = after_prefix(text, qualifiers[i]);

		if (rest && !strspn(rest, WORD))
			return strlen(qualifiers[i]);
	}
	return starts_with(text, " [clone ");
}

/* A function or a file. NULL if its brackets or quotes are not closed. */
static char *take_name(struct parser *parser)
{
	AUTO_BUFFER name = {0};
	bool has_parameters = false;
	int depth = 0;

	if (take(parser, "\"")) {
		char *quoted = take_span(parser, strcspn(parser->at, "\""));

		return take(parser, "\"") ? quoted : NULL;
	}
	for (char c; (c = *parser->at);) {
		bool starts_word = !name.size || name.at[name.size - 1] == ':';
		size_t whole = starts_with(parser->at, "::") || starts_with(parser->at, "->") ? 2 : 0;

		whole = whole ?: starts_word ? operator_length(parser->at) : 0;
		whole = whole ?: has_parameters ? qualifier_length(parser->at) : 0;
		if (!whole && c == '\\' && parser->at[1])
			parser->at++;
		else if (!whole && !depth && strchr(SPACES "@:+%;", c))
			break;
		else if (!whole)
			depth += !!strchr("(<[{", c) - !!strchr(")>]}", c);
		has_parameters |= c == ')';
		buffer_add(&name, parser->at, whole ?: 1);
		parser->at += whole ?: 1;
	}
	return depth ? NULL : arena_strdup(parser->arena, buffer_string(&name));
}

/* Go has a dot in every function's name, so only the endings of source files count. */
static bool looks_like_file(const char *name)
{
	static const char endings[] = " c h cc cpp cxx hh hpp hxx tcc inc inl rs go s asm f f90 adb pas d m mm zig cu ";
	const char *dot = strrchr(name, '.');
	AUTO_FREE char *word = dot ? string_format(" %s ", dot + 1) : NULL;

	return word && !strchr(dot, ' ') && strcasestr(endings, word);
}

static const char *take_function_and_file(struct parser *parser, struct probe_point *point)
{
	point->function = take_name(parser);
	if (!point->function)
		return "a bracket or a quote is not closed";
	if (!*point->function)
		return "it names no function, file or marker";
	if (take(parser, "@") && (!(point->file = take_name(parser)) || !*point->file))
		return "a file must follow the @";
	return NULL;
}

static const char *take_line(struct parser *parser, struct probe_point *point)
{
	u64 line;

	if (!take_number(parser, INT32_MAX, &line))
		return "a line number must follow the colon";
	point->has_line = true;
	point->line = (u32)line;
	return NULL;
}

static void settle_file(struct probe_point *point)
{
	if (!point->file && looks_like_file(point->function)) {
		point->file = point->function;
		point->function = NULL;
	}
}

static bool take_marker(struct parser *parser, struct probe_point *point)
{
	const char *colon = parser->at + strspn(parser->at, WORD "*?");

	if (!take(parser, "%") &&
	    !(starts_with(parser->at, "sdt_") && *colon == ':' && colon[1] != ':' && !isdigit((u8)colon[1])))
		return false;
	point->provider = "*";
	point->marker = take_span(parser, strcspn(parser->at, SPACES ":"));
	if (take(parser, ":")) {
		point->provider = after_prefix(point->marker, "sdt_") ?: point->marker;
		point->marker = take_span(parser, strcspn(parser->at, SPACES));
	}
	return true;
}

static const char *take_point(struct parser *parser, struct probe_point *point)
{
	if (take_marker(parser, point))
		return *point->marker && *point->provider ? NULL : "a marker is written %PROVIDER:NAME or %NAME";

	const char *problem = take_function_and_file(parser, point);

	if (problem)
		return problem;
	if (take(parser, ":")) {
		problem = take_line(parser, point);
		settle_file(point);
	} else if (take(parser, "+")) {
		point->has_offset = true;
		problem =
			take_number(parser, UINT32_MAX, &point->offset) ? NULL : "a number of bytes must follow the +";
	} else {
		point->returns = take(parser, "%return");
	}
	if (!problem && !point->file && point->function && take(parser, "@") &&
	    (!(point->file = take_name(parser)) || !*point->file))
		return "a file must follow the @";
	if (*parser->at == ';')
		return "patterns of source text are not supported; find the line's number with -L";
	if (!problem && *parser->at && !strchr(SPACES, *parser->at))
		return "a function takes only one of :LINE, +OFFSET and %return";
	return problem;
}

static const char *take_event_name(struct parser *parser, struct probe_spec *spec)
{
	size_t length = strspn(parser->at, WORD ":-");

	if (parser->at[length] != '=' || memmem(parser->at, length, "::", 2) || operator_length(parser->at))
		return NULL;

	char *name = take_span(parser, length), *colon = strchr(name, ':');

	parser->at++;
	if (colon) {
		*colon = '\0';
		spec->group = name;
	}
	spec->event = colon ? colon + 1 : name;
	if (!*name || !*spec->event || name[identifier_length(name)] || spec->event[identifier_length(spec->event)])
		return "the name of an event or a group has letters, digits and _, and starts with no digit";
	return MAX(strlen(name), strlen(spec->event)) > MAX_EVENT_NAME ?
		       "the name of an event or a group has at most 63 characters" :
		       NULL;
}

static const char *take_steps(struct parser *parser, struct probe_argument *argument)
{
	AUTO_VEC VEC(struct probe_step) steps = {0};

	for (;;) {
		struct probe_step step = {STEP_INDEX};

		if (take(parser, "[")) {
			bool negative = take(parser, "-");
			u64 index;

			if (!take_number(parser, INT32_MAX, &index) || !take(parser, "]"))
				return "an index must be a number in brackets";
			step.index = negative ? -(s64)index : (s64)index;
		} else if (*parser->at == '.' || starts_with(parser->at, "->")) {
			step.kind = take(parser, "->") ? STEP_ARROW : STEP_DOT;
			parser->at += step.kind == STEP_DOT;
			step.member = take_span(parser, strspn(parser->at, WORD));
			if (!*step.member)
				return "a member must follow . and ->";
		} else {
			break;
		}
		vec_push(&steps, step);
	}
	argument->step_count = steps.count;
	argument->steps = steps.count ? arena_copy(parser->arena, steps.at, steps.count * sizeof(*steps.at)) : NULL;
	return NULL;
}

static const char *parse_argument(struct arena *arena, const char *text, struct probe_argument *argument)
{
	char *body = arena_strdup(arena, text);
	struct parser parser = {arena, body};
	size_t length = identifier_length(body);

	*argument = (struct probe_argument){text};
	if (strchr(text, '#'))
		return "an argument cannot have a #";
	if (length && body[length] == '=') {
		argument->name = take_span(&parser, length);
		parser.at++;
	}
	if (length > MAX_ARGUMENT_NAME && argument->name)
		return "the name of an argument has at most 32 characters";
	if (string_equal(parser.at, "$vars") || string_equal(parser.at, "$params")) {
		argument->variable = parser.at;
		return argument->name ? "$vars and $params take no name" : NULL;
	}
	if (*parser.at && strchr("%$@+-\\", *parser.at) && !starts_with(parser.at, "$retval")) {
		argument->raw = parser.at;
		return NULL;
	}
	argument->in_user_memory = ends_with(parser.at, "@user");
	if (argument->in_user_memory)
		*strrchr(body, '@') = '\0';
	length = *parser.at == '$' ? strlen("$retval") : identifier_length(parser.at);
	while (length && starts_with(parser.at + length, "::"))
		length += 2 + identifier_length(parser.at + length + 2);
	argument->variable = take_span(&parser, length);

	const char *problem = take_steps(&parser, argument);

	if (!problem && take(&parser, ":"))
		argument->type = take_span(&parser, strspn(parser.at, WORD "@/[]%"));
	if (!problem && (!length || *parser.at || (argument->type && !*argument->type)))
		return arena_format(arena, "'%s' is no argument: write [NAME=]VARIABLE[:TYPE], with ->, . and [N]",
				    text);
	return problem;
}

const char *probe_parse(struct arena *arena, const char *text, struct probe_spec *spec)
{
	struct parser parser = {arena, text + strspn(text, SPACES)};
	AUTO_VEC VEC(struct probe_argument) arguments = {0};

	*spec = (struct probe_spec){0};

	const char *problem = take_event_name(&parser, spec), *start = parser.at;

	problem = problem ?: take_point(&parser, &spec->point);
	spec->point.text = arena_copy(arena, start, (size_t)(parser.at - start));
	while (!problem && *(parser.at += strspn(parser.at, SPACES))) {
		struct probe_argument argument;

		problem = parse_argument(arena, take_span(&parser, strcspn(parser.at, SPACES)), &argument);
		if (!problem && !spec->point.returns && strstr(argument.text, "$retval"))
			problem = "$retval needs a probe on FUNCTION%return";
		vec_push(&arguments, argument);
	}
	spec->argument_count = arguments.count;
	if (arguments.count)
		spec->arguments = arena_copy(arena, arguments.at, arguments.count * sizeof(*arguments.at));
	return problem;
}

const char *probe_parse_lines(struct arena *arena, const char *text, struct probe_point *point)
{
	struct parser parser = {arena, text};
	u64 number;

	*point = (struct probe_point){arena_strdup(arena, text), .last_line = INT32_MAX};

	const char *problem = take_function_and_file(&parser, point);

	if (!problem && take(&parser, ":"))
		problem = take_line(&parser, point);
	if (problem)
		return problem;
	settle_file(point);

	bool counted = take(&parser, "+");

	if (counted || take(&parser, "-")) {
		if (!take_number(&parser, INT32_MAX, &number) || number < (counted ? 1 : point->line))
			return "the range has no lines";
		point->last_line = (u32)MIN(counted ? point->line + number - 1 : number, INT32_MAX);
	}
	return *parser.at ? "lines are written FUNCTION or FILE, then :FIRST, then +COUNT or -LAST" : NULL;
}

bool name_is_pattern(const char *name)
{
	return strpbrk(name, "*?[") && !strpbrk(name, "(<") && !strstr(name, "operator") && !strstr(name, "[abi:");
}

struct filter {
	const char *at, *name;
	bool malformed;
};

static bool filter_take(struct filter *filter, char sign)
{
	filter->at += strspn(filter->at, SPACES);
	if (*filter->at != sign)
		return false;
	filter->at += sign != '\0';
	return true;
}

static bool filter_any(struct filter *filter, int depth);

static bool filter_one(struct filter *filter, int depth)
{
	if (depth < MAX_FILTER_DEPTH && filter_take(filter, '!'))
		return !filter_one(filter, depth + 1);
	if (depth < MAX_FILTER_DEPTH && filter_take(filter, '(')) {
		bool passes = filter_any(filter, depth + 1);

		filter->malformed |= !filter_take(filter, ')');
		return passes;
	}

	size_t length = strcspn(filter->at, SPACES "&|()");
	AUTO_FREE char *pattern = string_format("%.*s", (int)length, filter->at);

	filter->malformed |= !length;
	filter->at += length;
	return fnmatch(pattern, filter->name, 0) == 0;
}

static bool filter_any(struct filter *filter, int depth)
{
	bool any = false;

	do {
		bool all = true;

		do
			all &= filter_one(filter, depth);
		while (filter_take(filter, '&'));
		any |= all;
	} while (filter_take(filter, '|'));
	return any;
}

int name_filter_passes(const char *filter, const char *name)
{
	struct filter state = {filter, name};
	bool passes = filter_any(&state, 0);

	return state.malformed || !filter_take(&state, '\0') ? -1 : passes;
}

char *name_for_kernel(struct arena *arena, const char *name, size_t longest)
{
	AUTO_BUFFER plain = {0};

	while (*(name += strcspn(name, WORD))) {
		size_t length = strspn(name, WORD);

		if (plain.size || isdigit((u8)*name))
			buffer_add_char(&plain, '_');
		buffer_add(&plain, name, length);
		name += length;
	}
	return plain.size ? arena_copy(arena, plain.at, MIN(plain.size, longest)) : arena_strdup(arena, "_");
}
