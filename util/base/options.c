#include "base/options.h"

#include "base/completion.h"
#include "base/error.h"
#include "base/text.h"

#include <stdio.h>

struct parser {
	const struct command_line *line;
	const char *command;
	char **next; /* the unread words, ending in NULL */
};

int option_error(const struct option *option, const char *format, ...)
{
	AUTO_FREE char *problem = FORMATTED(format);

	if (option->name && option->letter)
		return error("option -%c (--%s) %s", option->letter, option->name, problem);
	if (option->name)
		return error("option --%s %s", option->name, problem);
	return error("option -%c %s", option->letter, problem);
}

int option_set_flag(const struct option *option, UNUSED const char *argument, bool negated)
{
	*(bool *)option->value = !negated;
	return 0;
}

int option_set_choice(const struct option *option, UNUSED const char *argument, bool negated)
{
	*(enum choice *)option->value = negated ? CHOICE_NO : CHOICE_YES;
	return 0;
}

int option_set_string(const struct option *option, const char *argument, UNUSED bool negated)
{
	*(const char **)option->value = argument;
	return 0;
}

int option_set_number(const struct option *option, const char *argument, bool negated)
{
	*(u64 *)option->value = 0;
	if (!negated && !parse_u64(argument, 0, option->value))
		return option_error(option, "takes a whole number, not '%s'", argument);
	return 0;
}

int option_set_percent(const struct option *option, const char *argument, bool negated)
{
	char *end = NULL;
	double percent = negated ? 0 : strtod(argument, &end);

	if (end && (end == argument || (*end && !string_equal(end, "%")) || !(percent >= 0 && percent <= 100)))
		return option_error(option, "takes a percentage from 0 to 100, not '%s'", argument);
	*(double *)option->value = percent;
	return 0;
}

int option_add_string(const struct option *option, const char *argument, bool negated)
{
	string_vec *strings = option->value;

	if (negated)
		strings->count = 0;
	else
		vec_push(strings, argument);
	return 0;
}

int option_accept(const struct option *option, UNUSED const char *argument, bool negated)
{
	return negated ? option_error(option, "cannot be turned around") : 0;
}

_Noreturn void exit_after_printing(void)
{
	if (fflush(stdout) && errno != EPIPE)
		die("cannot write to standard output: %s", strerror(errno));
	exit(EXIT_SUCCESS);
}

static _Noreturn void print_help(const struct command_line *line)
{
	static const char *const shapes[][2] = {{"", ""}, {" <", ">"}, {"[=<", ">]"}, {" [<", ">]"}};
	enum { HELP_COLUMN = 34 };

	printf("\n Usage: %s\n\n", line->usage);
	for (const struct option *option = line->options; option->help; option++) {
		int width = option->letter ? printf("    -%c%s", option->letter, option->name ? ", " : "") :
					     printf("        ");

		if (option->name)
			width += printf("--%s", option->name);
		if (option->placeholder)
			width += printf("%s%s%s", shapes[option->argument][0], option->placeholder,
					shapes[option->argument][1]);
		if (width >= HELP_COLUMN) {
			putchar('\n');
			width = 0;
		}
		printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
	}
	putchar('\n');
	exit_after_printing();
}

/* Exits if the words are a shell's question rather than a command line. */
static void answer_shell(const struct command_line *line, char *const *words)
{
	if (words[0] && words[1] && string_equal(words[0], "--complete")) {
		completion_print(line, words + 1);
		exit_after_printing();
	}
	if (words[0] && string_equal(words[0], "--list-opts")) {
		for (const struct option *option = line->options; option->help; option++)
			if (option->name)
				printf("--%s ", option->name);
		putchar('\n');
		exit_after_printing();
	}
	/* Upstream's script asks some commands for their subcommands. */
	if (words[0] && string_equal(words[0], "--list-cmds"))
		exit_after_printing();
}

/* `attached` is the argument that came in the same word as the option. */
static int apply(struct parser *parser, const struct option *option, const char *attached, bool negated)
{
	const char *next = *parser->next;

	if (attached && (negated || option->argument == ARGUMENT_NONE))
		return option_error(option, "takes no value%s", negated ? " in this form" : "");
	if (attached || negated)
		return option->set(option, attached, negated);
	if (option->argument == ARGUMENT_REQUIRED && !next)
		return option_error(option, "needs a value: <%s>", option->placeholder);
	if (option->argument == ARGUMENT_REQUIRED || (option->argument == ARGUMENT_OPTIONAL && next && *next != '-'))
		return option->set(option, *parser->next++, false);
	return option->set(option, NULL, false);
}

static int parse_letters(struct parser *parser, const char *letters)
{
	for (; *letters; letters++) {
		const struct option *option = parser->line->options;

		while (option->help && option->letter != *letters)
			option++;
		if (!option->help && *letters == 'h')
			print_help(parser->line);
		if (!option->help)
			return error("perf %s has no option -%c", parser->command, *letters);
		if (option->argument != ARGUMENT_NONE)
			return apply(parser, option, letters[1] ? letters + 1 : NULL, false);
		if (apply(parser, option, NULL, false))
			return -1;
	}
	return 0;
}

static char *spelling(const struct option *option, bool negated)
{
	const char *positive = after_prefix(option->name, "no-");

	return !negated ? string_copy(option->name) :
	       positive ? string_copy(positive) :
			  string_format("no-%s", option->name);
}

static int unknown_option(const struct parser *parser, const char *name)
{
	for (const struct option *option = parser->line->options; option->help; option++) {
		for (int negated = 0; option->name && negated < 2; negated++) {
			AUTO_FREE char *full = spelling(option, negated);

			if (edit_distance(full, name) <= 1 + strlen(name) / 8)
				return error("perf %s has no option --%s; did you mean --%s?", parser->command, name,
					     full);
		}
	}
	return error("perf %s has no option --%s", parser->command, name);
}

static int parse_long(struct parser *parser, const char *word)
{
	AUTO_FREE char *name = string_copy(word);
	AUTO_BUFFER candidates = {0};
	const char *equals = strchr(word, '='), *attached = equals ? equals + 1 : NULL;
	const struct option *found = NULL;
	bool found_negated = false;
	int matches = 0;

	*strchrnul(name, '=') = '\0';
	if (string_equal(name, "help"))
		print_help(parser->line);
	for (const struct option *option = parser->line->options; option->help; option++) {
		for (int negated = 0; option->name && negated < 2; negated++) {
			AUTO_FREE char *full = spelling(option, negated);

			if (string_equal(full, name))
				return apply(parser, option, attached, negated);
			/* A negation must be meant: "--n" is short for no "--no-" form. */
			if (!starts_with(full, name) || (negated && starts_with(full, "no-") && strlen(name) <= 3))
				continue;
			buffer_add_format(&candidates, "%s--%s", matches++ ? ", " : "", full);
			found = option;
			found_negated = negated;
		}
	}
	if (!found)
		return unknown_option(parser, name);
	if (matches > 1)
		return error("option --%s is ambiguous: it could be %s", name, buffer_string(&candidates));
	return apply(parser, found, attached, found_negated);
}

static int refuse_operand(const struct parser *parser, const char *word)
{
	for (const struct option *option = parser->line->options; option->help; option++)
		if (option->name && string_equal(option->name, "input") &&
		    (strstr(word, ".data") || access(word, F_OK) == 0))
			return error("perf %s takes no argument like '%s'; to read that recording, use -i %s",
				     parser->command, word, word);
	return error("perf %s takes no argument like '%s'", parser->command, word);
}

int options_parse(const struct command_line *line, char **argv)
{
	struct parser parser = {line, argv[0], argv + 1};
	bool options_over = false;
	int operands = 0, status = 0;

	answer_shell(line, parser.next);
	while (*parser.next && !status) {
		char *word = *parser.next++;

		if (options_over || word[0] != '-' || !word[1]) {
			if (line->operands == OPERANDS_NONE)
				status = refuse_operand(&parser, word);
			options_over |= line->operands == OPERANDS_COMMAND;
			argv[operands++] = word;
		} else if (string_equal(word, "--")) {
			options_over = true;
		} else {
			status = word[1] == '-' ? parse_long(&parser, word + 2) : parse_letters(&parser, word + 1);
		}
	}
	if (status) {
		notice("See 'perf %s -h'.", parser.command);
		exit(EXIT_USAGE);
	}
	argv[operands] = NULL;
	return operands;
}
