/* A recording's samples by function and address, for annotating. */
#pragma once

#include "profile/views.h"

struct spot {
	u64 address;
	u32 event;
	struct weight weight;
};

struct hot_function {
	struct symbol *key;
	VEC(struct spot) spots;
	u64 samples;
};

struct hot_functions {
	struct replay *replay;
	TABLE(struct hot_function) table; /* those that the filter admits */
	struct arena arena;
};

void hot_function_add(struct hot_function *function, const struct tally *tally, const struct row *row, u64 address);

/* The replay's frames must have been named. */
void hot_functions_collect(struct hot_functions *functions, struct replay *replay, const struct tally *tally);
void hot_functions_release(struct hot_functions *functions);

typedef VEC(const struct hot_function *) hot_function_vec;

/* Finds the one that `name` means, or all if that is NULL. Failing that, says why and lists the candidates. */
int hot_functions_choose(struct hot_functions *functions, const char *name, hot_function_vec *chosen);

/* There must be one. */
struct symbol *hot_functions_hottest(const hot_function_vec *functions);

/* The function's weight for the view's first member; or for all of them, with `any_member`. */
struct weight hot_function_weight(const struct hot_function *function, const struct view *view, bool any_member);
