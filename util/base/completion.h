/*
 * What a shell may offer for the word being typed. The first line printed is a kind and a number, which
 * Documentation/perf-help.md explains; the scripts in packaging/ do the rest.
 */
#pragma once

#include "base/options.h"

/* Starts a list of words, to which completion_offer adds. */
void completion_start_words(void);
void completion_offer(const char *word, const char *description);
/* `words` are those after the command's name. The last is the one being typed, and may be empty. */
void completion_print(const struct command_line *line, char *const *words);
/* For a value of which `typed` is there so far, after `lead` bytes of its word. */
void completion_print_value(const char *placeholder, const char *typed, size_t lead);
