/* Command lines. One table per command both parses its options and prints its -h. */
#pragma once

#include "base/vec.h"

struct option;

/* `argument` is NULL when there is none; `negated` is the --no- form. Reports its own error and returns -1. */
typedef int option_setter(const struct option *option, const char *argument, bool negated);

enum option_argument {
	ARGUMENT_NONE,
	ARGUMENT_REQUIRED,
	ARGUMENT_ATTACHED, /* optional, and only as -zN or --name=N */
	ARGUMENT_OPTIONAL, /* optional; the next word is taken unless it starts with a dash */
};

struct option {
	char letter;
	const char *name;
	enum option_argument argument;
	const char *placeholder;
	const char *help;
	option_setter *set;
	void *value;
};

option_setter option_set_flag, option_set_choice, option_set_string, option_set_number, option_set_percent,
	option_add_string, option_accept;

/* For a flag whose default depends on other things. */
enum choice { CHOICE_DEFAULT, CHOICE_YES, CHOICE_NO };

/* The conditional makes the compiler check the variable's type. */
#define OPTION_TARGET(type, pointer) (true ? (pointer) : (__typeof__(type) *)NULL)

/* clang-format off */
#define OPTION_FLAG(letter, name, value, help) \
	{letter, name, ARGUMENT_NONE, NULL, help, option_set_flag, OPTION_TARGET(bool, value)}
#define OPTION_CHOICE(letter, name, value, help) \
	{letter, name, ARGUMENT_NONE, NULL, help, option_set_choice, OPTION_TARGET(enum choice, value)}
#define OPTION_STRING(letter, name, value, placeholder, help) \
	{letter, name, ARGUMENT_REQUIRED, placeholder, help, option_set_string, OPTION_TARGET(const char *, value)}
#define OPTION_NUMBER(letter, name, value, placeholder, help) \
	{letter, name, ARGUMENT_REQUIRED, placeholder, help, option_set_number, OPTION_TARGET(u64, value)}
#define OPTION_PERCENT(letter, name, value, help) \
	{letter, name, ARGUMENT_REQUIRED, "percent", help, option_set_percent, OPTION_TARGET(double, value)}
/* May be given several times. */
#define OPTION_STRINGS(letter, name, value, placeholder, help) \
	{letter, name, ARGUMENT_REQUIRED, placeholder, help, option_add_string, OPTION_TARGET(string_vec, value)}
#define OPTION_CALLBACK(letter, name, value, placeholder, help, set) \
	{letter, name, ARGUMENT_REQUIRED, placeholder, help, set, value}
/* Asks for what happens anyway, so its opposite is refused. */
#define OPTION_ACCEPTED(letter, name, help) {letter, name, ARGUMENT_NONE, NULL, help, option_accept, NULL}
#define OPTIONS_END {0}
/* clang-format on */

enum operands {
	OPERANDS_NONE,
	OPERANDS_ANYWHERE,
	OPERANDS_COMMAND, /* the first operand ends the options */
};

struct command_line {
	const char *usage;
	const struct option *options;
	enum operands operands;
};

/*
 * Moves the operands to the front of argv, ends them with NULL and returns their count. Exits after -h, a
 * mistake or a shell's question. Long options may be abbreviated, and negated by adding or dropping "no-".
 */
int options_parse(const struct command_line *line, char **argv);

/* Ends a run that only printed help, with an error if that could not be written. */
_Noreturn void exit_after_printing(void);

/* For setters: "option --name <problem>". Returns -1. */
int option_error(const struct option *option, const char *format, ...) PRINTF(2, 3);
