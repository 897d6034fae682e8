/* The events that a user asked for: the syntax of -e and -G. */
#pragma once

#include "base/options.h"
#include "data/format.h"
#include "event/pmu.h"

struct event_spec {
	const char *name;
	struct perf_event_attr attr; /* only what the name says */
	u32 group_size;		     /* of the first event of a group; 0 for the others */
	const char *group_name;
	const char *cgroup;
	const int_vec *cpus; /* where it exists, or NULL for everywhere */
	const char *filter;  /* of a tracepoint, for the kernel */
	const char *unit;    /* of its count once that is multiplied by `scale`; or NULL */
	double scale;	     /* 0 for 1 */
	/* Its own period=, freq=, call-graph= and stack-size= terms, which win over the command's options. */
	u64 period, frequency;
	const char *call_graph; /* as --call-graph takes it, or "no" */
	bool whole_machine;	/* its PMU belongs to no core, so it cannot follow a task */
	bool chose_levels;	/* :u, :k or :h, which are never changed to get permission */
	bool chose_guests;
	bool most_precise;
	bool reads_group;
};

typedef VEC(struct event_spec) event_spec_vec;

/* Zero-initialise. */
struct event_list {
	event_spec_vec specs;
	struct pmus pmus;
	size_t with_cgroup;	   /* how many specs -G has been applied to */
	const char *early_cgroups; /* of a -G that came before any -e */
	size_t last_added;	   /* the first spec of the last -e, from which on --filter applies */
	struct arena arena;
};

/*
 * "cycles:u,{instructions,cpu/event=0xc4/}:k". A name may stand for several events: one for each tracepoint or PMU
 * that it matches, or for each kind of core.
 */
int event_list_parse(struct event_list *list, const char *text);
/* One name for each event since the last call, or one for them all. An empty name is no cgroup. */
int event_list_set_cgroups(struct event_list *list, const char *names);
/* Applies `early_cgroups`, once the default events have been added. */
int event_list_settle_cgroups(struct event_list *list);
void event_list_release(struct event_list *list);

static inline bool event_list_has_cgroups(const struct event_list *list)
{
	return list->with_cgroup || list->early_cgroups;
}

/* These take a struct event_list. */
option_setter event_list_add_option, event_list_add_vendor_option, event_list_add_cgroups, event_list_set_filter,
	event_list_exclude_perf;
