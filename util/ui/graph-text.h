/* A line's call graph, in upstream's text forms. */
#pragma once

#include "profile/call-graph.h"
#include "ui/output.h"

void graph_text_add(struct output *output, struct call_graph *graph, const struct entry *entry);
