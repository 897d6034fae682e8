/* A histogram's lines as a tree, with a level for each sort key. */
#pragma once

#include "profile/histogram.h"

struct hierarchy_node {
	struct entry sum; /* the first of its lines, but with the weights of them all */
	struct entry **lines;
	size_t count;
};

typedef VEC(struct hierarchy_node) hierarchy_node_vec;

/* Divides the parent's lines, which it reorders, by their values in the column. The heaviest part comes first. */
void hierarchy_divide(hierarchy_node_vec *parts, struct arena *arena, const struct histogram *histogram,
		      const struct hierarchy_node *parent, const struct column *column);
