#include "profile/histogram.h"

#include "base/error.h"

enum { MAX_COLUMNS = 32 };
/* The tree is walked by recursion. A record bounds a stack's frames, and this what inlined calls add to them. */
enum { MOST_INLINED_CALLS = 4096 };

struct builder {
	struct histogram *histogram;
	const struct profile *profile;
	struct interner contexts, places;
	VEC(struct subject) context_subjects;
	u32_vec place_of_site; /* plus one; 0 until it is needed */
	VEC(struct {
		u32 root_plus_one, call, inlined;
	}) call_of_stack;	 /* where each stack of frames went under the last root that it was seen with */
	u32_vec parent_of_stack; /* site id plus one; 0 for none */
	u32_vec missing;
	bool left_out_calls;
};

static u32 intern_values(struct interner *interner, const column_vec *columns, enum column_kind kind,
			 const struct subject *subject)
{
	u64 values[MAX_COLUMNS];
	size_t count = 0;

	vec_each (column, columns)
		if ((*column)->kind == kind)
			values[count++] = column_value(*column, subject);
	return intern(interner, values, count * sizeof(*values));
}

static u32 entry_for(struct builder *builder, u32 context, u32 site_id)
{
	struct histogram *histogram = builder->histogram;
	struct subject subject = builder->context_subjects.at[context];
	u32 *place = &builder->place_of_site.at[site_id];

	subject.site = &builder->profile->sites.table.at[site_id];
	/* What the filter leaves out must not add to a line that is shown, though the columns may not tell them apart.
	 */
	if (!*place)
		*place = 1 + 2 * intern_values(&builder->places, &builder->profile->order, COLUMN_OF_SITE, &subject) +
			 subject.site->admitted;

	struct entry *entry = table_get(&histogram->entries, {context, *place});

	if (!entry->self) {
		entry->subject = subject;
		entry->admitted = subject.site->admitted;
		entry->self = arena_zeroed(&histogram->arena, histogram->view->members * sizeof(*entry->self));
		entry->children = arena_zeroed(&histogram->arena, histogram->view->members * sizeof(*entry->children));
		entry->first_call = entry->calls_on_path = entry->depth = NO_CALL;
	}
	return table_id(&histogram->entries, entry);
}

/* `context` is unused for a root. */
static u32 call_for(struct builder *builder, u32 parent, u32 item, u32 context)
{
	struct histogram *histogram = builder->histogram;
	u32 id = stack_table_push(&histogram->tree, parent, item);

	if (id < histogram->calls.count)
		return id;

	struct call call = {.first_child = NO_CALL, .next_sibling = NO_CALL, .entry = NO_CALL};

	if (parent != NO_STACK) {
		call.entry = entry_for(builder, context, item);
		call.next_sibling = histogram->calls.at[parent].first_child;
		histogram->calls.at[parent].first_child = id;
	}
	vec_push(&histogram->calls, call);
	return id;
}

/* `inlined` counts the inlined calls of the stack so far. */
static u32 call_for_frame(struct builder *builder, u32 call, u32 frame, u32 context, u32 *inlined)
{
	bool own = true;

	each_site_of (site, &builder->profile->sites, frame) {
		if (!own && ++*inlined > MOST_INLINED_CALLS) {
			if (!builder->left_out_calls)
				warning("a stack has over %d inlined calls; the rest count as the functions that hold "
					"them",
					MOST_INLINED_CALLS);
			builder->left_out_calls = true;
			break;
		}
		call = call_for(builder, call, *site, context);
		own = false;
	}
	return call;
}

static u32 call_for_stack(struct builder *builder, u32 root, u32 context, u32 stack)
{
	const struct stack_node *nodes = builder->profile->tally.stacks.nodes.at;

	builder->missing.count = 0;
	for (; stack != NO_STACK && builder->call_of_stack.at[stack].root_plus_one != root + 1;
	     stack = nodes[stack].key.parent)
		vec_push(&builder->missing, stack);

	u32 call = stack == NO_STACK ? root : builder->call_of_stack.at[stack].call;
	u32 inlined = stack == NO_STACK ? 0 : builder->call_of_stack.at[stack].inlined;

	while (builder->missing.count) {
		stack = builder->missing.at[--builder->missing.count];
		if (!profile_hides_frame(builder->profile, nodes[stack].key.item))
			call = call_for_frame(builder, call, nodes[stack].key.item, context, &inlined);
		builder->call_of_stack.at[stack].root_plus_one = root + 1;
		builder->call_of_stack.at[stack].call = call;
		builder->call_of_stack.at[stack].inlined = inlined;
	}
	return call;
}

/* The match that a reader of the call graph meets first: the outermost in caller order, else the innermost. */
static void find_parents(struct builder *builder)
{
	const struct profile *profile = builder->profile;
	AUTO_VEC VEC(bool) matches = {0};

	vec_each (site, &profile->sites.table)
		vec_push(&matches, site->key.symbol && regexec(&profile->parent_pattern, symbol_name(site->key.symbol),
							       0, NULL, 0) == 0);
	for (size_t i = 0; matches.at && i < profile->tally.stacks.nodes.count; i++) {
		const struct stack_node *node = &profile->tally.stacks.nodes.at[i];
		u32 above = node->key.parent == NO_STACK ? 0 : builder->parent_of_stack.at[node->key.parent];

		each_site_of (site, &profile->sites, node->key.item)
			above = matches.at[*site] && !(above && profile->options.graph.order == ORDER_CALLER) ?
					*site + 1 :
					above;
		builder->parent_of_stack.at[i] = above;
	}
}

static void add_row(struct builder *builder, const struct row *row, u32 member)
{
	struct histogram *histogram = builder->histogram;
	const struct profile *profile = builder->profile;
	const struct sites *sites = &profile->sites;
	u32 parent = builder->parent_of_stack.at && row->key.stack != NO_STACK ?
			     builder->parent_of_stack.at[row->key.stack] :
			     0;
	struct subject subject = {
		.circumstance = &profile->tally.circumstances.at[row->key.circumstance].key,
		.other_site = &sites->table.at[sites_innermost(sites, row->key.other_frame)],
		.parent = parent ? &sites->table.at[parent - 1] : NULL,
		.threads = &profile->replay->session.threads,
		.sites = sites,
		.traces = &profile->replay->traces,
		.fields = profile->tally.options.fields,
		.verbose = profile->options.verbose,
		.nanoseconds = profile->options.nanoseconds,
	};

	if (profile->has_parent_pattern && profile->options.exclude_other && !parent)
		return;

	u32 context = intern_values(&builder->contexts, &profile->order, COLUMN_OF_SAMPLE, &subject);

	if (context == builder->context_subjects.count)
		vec_push(&builder->context_subjects, subject);

	u32 root = call_for(builder, NO_STACK, context * histogram->view->members + member, context);
	u32 caller = call_for_stack(builder, root, context, profile_callers_of(profile, row));
	u32 call = call_for_frame(builder, caller, row->key.frame, context, &(u32){0});

	*vec_last(&histogram->call_of_row) = call;
	weight_add(&histogram->calls.at[call].self, row->weight);
	weight_add(&histogram->entries.at[histogram->calls.at[call].entry].self[member], row->weight);
}

static void enter_call(struct histogram *histogram, u32 id, u32 member, u32 depth)
{
	struct call *call = &histogram->calls.at[id];
	struct entry *entry = &histogram->entries.at[call->entry];

	call->outer = entry->calls_on_path;
	entry->calls_on_path = id;
	entry->depth = MIN(entry->depth, depth);
	/* A recursive call is in its outer call's total already. */
	if (call->outer == NO_CALL)
		entry->children[member] += call->total.period;
	if (member == 0) {
		call->next_of_entry = entry->first_call;
		entry->first_call = id;
	}
}

static void sum_under_root(struct histogram *histogram, u32 root)
{
	const struct call *calls = histogram->calls.at;
	u32 member = histogram->tree.nodes.at[root].key.item % histogram->view->members;

	for (u32 id = calls[root].first_child, depth = 0; id != NO_CALL && id != root;) {
		enter_call(histogram, id, member, depth++);
		if (calls[id].first_child != NO_CALL) {
			id = calls[id].first_child;
			continue;
		}
		for (bool left = false; !left && id != root; depth--) {
			histogram->entries.at[calls[id].entry].calls_on_path = calls[id].outer;
			left = calls[id].next_sibling != NO_CALL;
			id = left ? calls[id].next_sibling : histogram->tree.nodes.at[id].key.parent;
		}
	}
}

static void sum_calls(struct histogram *histogram)
{
	for (size_t id = histogram->calls.count; id--;) {
		struct call *call = &histogram->calls.at[id];
		u32 parent = histogram->tree.nodes.at[id].key.parent;

		weight_add(&call->total, call->self);
		if (parent != NO_STACK)
			weight_add(&histogram->calls.at[parent].total, call->total);
		else
			sum_under_root(histogram, (u32)id);
	}
}

static int compare_lines(const void *a, const void *b, void *context)
{
	const struct entry *first = *(const struct entry *const *)a, *second = *(const struct entry *const *)b;
	const struct histogram *histogram = context;
	const column_vec *columns = &histogram->profile->order;
	int order = 0;

	for (size_t i = 0; i < columns->count && !order; i++) {
		const struct column *column = columns->at[i];
		size_t name_at = column->is_symbol ? strlen("[.] ") : 0;

		if (column_is_weight(column))
			for (u32 member = 0; member < histogram->view->members && !order; member++)
				order = COMPARE(entry_weight(second, column->kind, member),
						entry_weight(first, column->kind, member));
		else if (column->numeric)
			order = COMPARE(column->value(&first->subject), column->value(&second->subject));
		else
			order = strcmp(first->cells[i] + name_at, second->cells[i] + name_at);
		if (column->kind == COLUMN_CHILDREN && !order)
			order = COMPARE(first->depth, second->depth);
	}
	return order ?: COMPARE(first, second);
}

static bool has_own_samples(const struct histogram *histogram, const struct entry *entry)
{
	for (u32 member = 0; member < histogram->view->members; member++)
		if (entry->self[member].samples)
			return true;
	return false;
}

static void make_lines(struct histogram *histogram)
{
	const column_vec *columns = &histogram->profile->order;
	AUTO_BUFFER text = {0};

	vec_each (entry, &histogram->entries) {
		if (!entry->admitted ||
		    (!profile_has_children(histogram->profile) && !has_own_samples(histogram, entry)))
			continue;
		entry->cells = arena_zeroed(&histogram->arena, columns->count * sizeof(*entry->cells));
		for (size_t i = 0; i < columns->count; i++, text.size = 0) {
			if (column_is_weight(columns->at[i]))
				continue;
			column_format(columns->at[i], &text, &entry->subject);
			entry->cells[i] = arena_copy(&histogram->arena, text.at, text.size);
		}
		vec_push(&histogram->lines, entry);
	}
	if (histogram->lines.count)
		qsort_r(histogram->lines.at, histogram->lines.count, vec_item_size(&histogram->lines), compare_lines,
			histogram);
}

void histogram_build(struct histogram *histogram, const struct profile *profile, const struct view *view)
{
	struct builder builder = {histogram, profile};

	*histogram = (struct histogram){.profile = profile, .view = view};
	vec_grow_zeroed(&builder.place_of_site, profile->sites.table.count);
	vec_grow_zeroed(&builder.call_of_stack, profile->tally.stacks.nodes.count);
	if (profile->has_parent_pattern) {
		vec_grow_zeroed(&builder.parent_of_stack, profile->tally.stacks.nodes.count);
		find_parents(&builder);
	}
	vec_each (row, &profile->tally.rows) {
		int member = view->member_of[profile->tally.circumstances.at[row->key.circumstance].key.event];

		vec_push(&histogram->call_of_row, NO_CALL);
		if (member != NOT_IN_VIEW && !profile_hides_row(profile, row))
			add_row(&builder, row, (u32)member);
	}
	interner_release(&builder.contexts);
	interner_release(&builder.places);
	vec_release(&builder.context_subjects);
	vec_release(&builder.place_of_site);
	vec_release(&builder.call_of_stack);
	vec_release(&builder.parent_of_stack);
	vec_release(&builder.missing);
	sum_calls(histogram);
	make_lines(histogram);
}

void histogram_release(struct histogram *histogram)
{
	table_release(&histogram->entries);
	vec_release(&histogram->lines);
	stack_table_release(&histogram->tree);
	vec_release(&histogram->calls);
	vec_release(&histogram->call_of_row);
	arena_release(&histogram->arena);
}

/* A sample is shown by its own line; with Children, also by that of any of its callers. */
static void sum_shown_samples(const struct histogram *histogram, struct view *view)
{
	AUTO_VEC VEC(struct {
		u32 member;
		bool shown;
	}) paths = {0}; /* by call; callers come first */

	vec_grow_zeroed(&paths, histogram->calls.count);
	view->total = (struct weight){0};
	memset(view->totals, 0, view->members * sizeof(*view->totals));
	for (size_t id = 0; id < paths.count; id++) {
		const struct stack_node *node = &histogram->tree.nodes.at[id];
		const struct call *call = &histogram->calls.at[id];

		if (node->key.parent == NO_STACK) {
			paths.at[id].member = node->key.item % view->members;
			continue;
		}
		paths.at[id].member = paths.at[node->key.parent].member;
		paths.at[id].shown = histogram->entries.at[call->entry].admitted ||
				     (profile_has_children(histogram->profile) && paths.at[node->key.parent].shown);
		if (paths.at[id].shown) {
			weight_add(&view->totals[paths.at[id].member], call->self);
			weight_add(&view->total, call->self);
		}
	}
}

void histogram_narrow_totals(struct profile *profile)
{
	vec_each (view, &profile->views) {
		struct histogram histogram;

		histogram_build(&histogram, profile, view);
		sum_shown_samples(&histogram, view);
		histogram_release(&histogram);
	}
}
