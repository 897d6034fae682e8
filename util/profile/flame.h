/* All stacks as one tree of function names, with a weight for each of up to two profiles: what a flame graph draws. */
#pragma once

#include "profile/histogram.h"

enum { FLAME_ROOT = 0, SIDES = 2 };

enum code_kind { CODE_USER, CODE_KERNEL, CODE_GENERATED, CODE_INLINED, CODE_THREAD, CODE_WAITING };

struct label {
	const char *name, *file; /* printable */
	enum code_kind kind;
	const struct site *site; /* the first that it was seen for; NULL for a thread */
};

/* An inlined function has its plain name. All of a file's code without a name has one label. */
struct label label_of_site(struct arena *arena, const struct site *site);

struct flame_node {
	u64 total[SIDES], self[SIDES];
	u32 first_child, next_sibling; /* by name, and only those with weight; NO_CALL at the end */
};

/* Zero-initialise, and set the two flags. Add histograms, and then finish it. */
struct flame {
	bool by_name;	   /* equal names in different files are one */
	bool with_threads; /* stacks start with their command, which the profile must be sorted by */
	struct interner keys;
	VEC(struct label) labels;
	struct stack_table tree; /* of labels */
	VEC(struct flame_node) nodes;
	u32_vec node_of_call;  /* for the histogram added last; NO_CALL for other members of its view */
	u32_vec label_of_site; /* likewise; plus one, or 0 for a site that was not met */
	struct arena arena;
};

struct flame_source {
	const struct histogram *histogram;
	int side;
	const struct label *labels; /* by site, or NULL for the usual ones */
	/* A filter beyond the profile's own, or NULL. */
	bool (*admits)(const void *context, const struct entry *entry);
	const void *context;
};

void flame_add(struct flame *flame, const struct flame_source *source);
void flame_finish(struct flame *flame);
void flame_release(struct flame *flame);

static inline u32 flame_parent(const struct flame *flame, u32 node)
{
	return flame->tree.nodes.at[node].key.parent;
}

static inline const struct label *flame_label(const struct flame *flame, u32 node)
{
	return &flame->labels.at[flame->tree.nodes.at[node].key.item];
}

#define each_child_of(child, flame, node)                                         \
	for (u32 child = (flame)->nodes.at[node].first_child; (child) != NO_CALL; \
	     (child) = (flame)->nodes.at[child].next_sibling)
