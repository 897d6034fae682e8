#include "base/completion.h"

#include "base/text.h"

#include <stdio.h>

void completion_start_words(void)
{
	puts("words 0");
}

void completion_offer(const char *word, const char *description)
{
	printf("%s\t%s\n", word, description);
}

void completion_print_value(const char *placeholder, const char *typed, size_t lead)
{
	/* The first of these that a placeholder holds says what the option takes. */
	static const char *const kinds[][2] = {
		{"event", "events"},  {"file", "files"},     {"recording", "files"}, {"archive", "files"},
		{"program", "files"}, {"folder", "folders"}, {"pid", "pids"},	     {"user", "users"},
	};
	const char *comma = strstr(placeholder, "[,") ? strrchr(typed, ',') : NULL;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strstr(placeholder, kinds[i][0])) {
			printf("%s %zu\n", kinds[i][1], lead + (comma ? (size_t)(comma + 1 - typed) : 0));
			return;
		}
	}
	completion_start_words();
}

static const struct option *option_named(const struct option *option, const char *name, size_t length)
{
	const struct option *shortened = NULL;

	for (; option->help; option++) {
		if (!option->name || strncmp(option->name, name, length) != 0)
			continue;
		if (!option->name[length])
			return option;
		shortened = option;
	}
	return length ? shortened : NULL;
}

/* The option in `word` that takes a value, if any. `attached` is where that starts, or NULL if in the next word. */
static const struct option *option_with_value(const struct option *table, const char *word, const char **attached)
{
	const char *name = after_prefix(word, "--");

	if (name) {
		const char *end = strchrnul(name, '=');
		const struct option *option = option_named(table, name, (size_t)(end - name));

		*attached = *end ? end + 1 : NULL;
		return option && option->argument != ARGUMENT_NONE ? option : NULL;
	}
	for (const char *letter = word + 1; *letter; letter++) {
		for (const struct option *option = table; option->help; option++) {
			if (option->letter == *letter && option->argument != ARGUMENT_NONE) {
				*attached = letter[1] ? letter + 1 : NULL;
				return option;
			}
		}
	}
	return NULL;
}

static void print_options(const struct option *table, const char *typed)
{
	const char *attached = NULL;
	const struct option *valued = *typed ? option_with_value(table, typed, &attached) : NULL;

	if (valued && attached) {
		completion_print_value(valued->placeholder ?: "", attached, (size_t)(attached - typed));
		return;
	}
	completion_start_words();
	for (const struct option *option = table; option->help; option++) {
		AUTO_FREE char *name = option->name ? string_format("--%s", option->name) : NULL;

		if (option->letter)
			completion_offer((char[]){'-', option->letter, '\0'}, option->help);
		if (name)
			completion_offer(name, option->help);
	}
}

static void print_operand(const struct command_line *line, const char *typed)
{
	const char *last = strrchr(line->usage, '<');

	if (line->operands == OPERANDS_NONE)
		print_options(line->options, "");
	else if (last && starts_with(last, "<pattern>"))
		completion_print_value("event", typed, 0);
	else
		completion_print_value(last && starts_with(last, "<after>") ? "file" : last ?: "", typed, 0);
}

void completion_print(const struct command_line *line, char *const *words)
{
	const struct option *awaiting = NULL;
	bool options_over = false;

	for (; words[1]; words++) {
		const char *attached = NULL;
		bool dashed = !options_over && **words == '-' && (*words)[1];

		if (awaiting && (awaiting->argument == ARGUMENT_REQUIRED || **words != '-')) {
			awaiting = NULL;
		} else if (dashed) {
			options_over = string_equal(*words, "--");
			awaiting = option_with_value(line->options, *words, &attached);
			if (awaiting && (attached || awaiting->argument == ARGUMENT_ATTACHED))
				awaiting = NULL;
		} else if (line->operands == OPERANDS_COMMAND) {
			options_over = true;
			break;
		}
	}

	bool dashed = !options_over && **words == '-';
	size_t left = 0;

	while (words[left])
		left++;
	if (awaiting && (awaiting->argument == ARGUMENT_REQUIRED || !dashed))
		completion_print_value(awaiting->placeholder ?: "", *words, 0);
	else if (dashed)
		print_options(line->options, *words);
	else if (line->operands == OPERANDS_COMMAND)
		printf("command %zu\n", left);
	else
		print_operand(line, *words);
}
