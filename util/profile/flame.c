#include "profile/flame.h"

#include "base/sort.h"

struct label label_of_site(struct arena *arena, const struct site *site)
{
	struct symbol *symbol = site->key.symbol;
	const struct dso *dso = site->dso;
	struct label label = {symbol ? symbol_name(symbol) : dso->short_name, dso->short_name,
			      dso->level == 'k' ? CODE_KERNEL :
			      dso->jit		? CODE_GENERATED :
						  CODE_USER,
			      site};

	if (dso->kind == DSO_UNKNOWN && is_wait_mark(site->offset))
		label.kind = CODE_WAITING;
	if (!symbol && label.name[0] != '[')
		label.name = arena_format(arena, "[%s]", label.name);
	if (symbol && symbol->inlined) {
		label.name = arena_copy(arena, label.name, strlen(label.name) - strlen(INLINED_SUFFIX));
		label.kind = label.kind == CODE_USER ? CODE_INLINED : label.kind;
	}
	return label;
}

static u32 add_label(struct flame *flame, struct label label)
{
	const char *file = flame->by_name && label.kind != CODE_THREAD ? "" : label.file;
	AUTO_FREE char *key = string_format("%d%s\n%s", label.kind == CODE_THREAD, label.name, file);
	u32 id = intern(&flame->keys, key, strlen(key));

	if (id == flame->labels.count)
		vec_push(&flame->labels, label);
	else if (flame->labels.at[id].kind == CODE_INLINED)
		flame->labels.at[id] = label;
	return id;
}

static u32 node_for(struct flame *flame, u32 parent, u32 label)
{
	u32 node = stack_table_push(&flame->tree, parent, label);

	if (node == flame->nodes.count)
		vec_push(&flame->nodes, {.first_child = NO_CALL, .next_sibling = NO_CALL});
	return node;
}

static u32 thread_node(struct flame *flame, u32 parent, const char *name)
{
	return node_for(flame, parent, add_label(flame, (struct label){name, "", CODE_THREAD}));
}

static void start(struct flame *flame)
{
	if (!flame->nodes.count)
		thread_node(flame, NO_STACK, "all");
}

static u32 site_label(struct flame *flame, const struct flame_source *source, u32 site)
{
	u32 *known = &flame->label_of_site.at[site];

	if (!*known)
		*known = 1 + add_label(flame, source->labels ?
						      source->labels[site] :
						      label_of_site(&flame->arena,
								    &source->histogram->profile->sites.table.at[site]));
	return *known - 1;
}

static u32 add_call(struct flame *flame, const struct flame_source *source, u32 id)
{
	const struct histogram *histogram = source->histogram;
	const struct stack_node *place = &histogram->tree.nodes.at[id];

	if (place->key.parent == NO_STACK)
		return place->key.item % histogram->view->members ? NO_CALL : FLAME_ROOT;

	const struct entry *entry = &histogram->entries.at[histogram->calls.at[id].entry];
	u32 parent = flame->node_of_call.at[place->key.parent];

	if (parent == NO_CALL)
		return NO_CALL;
	if (parent == FLAME_ROOT && flame->with_threads)
		parent = thread_node(flame, parent,
				     threads_comm(entry->subject.threads, entry->subject.circumstance->comm));
	return node_for(flame, parent, site_label(flame, source, place->key.item));
}

static void add_row(struct flame *flame, const struct flame_source *source, u32 row)
{
	const struct histogram *histogram = source->histogram;
	u32 call = histogram->call_of_row.at[row];

	if (histogram_admits_row(histogram, row) && flame->node_of_call.at[call] != NO_CALL &&
	    (!source->admits ||
	     source->admits(source->context, &histogram->entries.at[histogram->calls.at[call].entry])))
		flame->nodes.at[flame->node_of_call.at[call]].self[source->side] +=
			histogram->profile->tally.rows.at[row].weight.period;
}

void flame_add(struct flame *flame, const struct flame_source *source)
{
	start(flame);
	flame->node_of_call.count = flame->label_of_site.count = 0;
	vec_reserve(&flame->nodes, flame->nodes.count + source->histogram->calls.count);
	vec_reserve(&flame->tree.nodes, flame->nodes.count + source->histogram->calls.count);
	vec_grow_zeroed(&flame->label_of_site, source->histogram->profile->sites.table.count);
	for (u32 call = 0; call < source->histogram->calls.count; call++)
		vec_push(&flame->node_of_call, add_call(flame, source, call));
	for (u32 row = 0; row < source->histogram->call_of_row.count; row++)
		add_row(flame, source, row);
}

static int by_name(const void *a, const void *b, void *context)
{
	const struct label *labels = context;

	return strcmp(labels[*(const u32 *)a].name, labels[*(const u32 *)b].name) ?:
		       COMPARE(*(const u32 *)a, *(const u32 *)b);
}

static void link_children(struct flame *flame)
{
	AUTO_VEC u32_vec order = {0};
	AUTO_VEC u32_vec rank = {0};
	AUTO_VEC u64_vec ranked = {0};

	vec_grow_zeroed(&order, flame->labels.count);
	vec_grow_zeroed(&rank, flame->labels.count);
	for (u32 label = 0; label < order.count; label++)
		order.at[label] = label;
	qsort_r(order.at, order.count, sizeof(*order.at), by_name, flame->labels.at);
	for (u32 i = 0; i < order.count; i++)
		rank.at[order.at[i]] = i;
	for (u32 node = FLAME_ROOT + 1; node < flame->nodes.count; node++)
		if (flame->nodes.at[node].total[0] || flame->nodes.at[node].total[1])
			vec_push(&ranked, (u64)rank.at[flame->tree.nodes.at[node].key.item] << 32 | node);
	vec_sort_by_key(&ranked);
	while (ranked.count) {
		u32 node = (u32)ranked.at[--ranked.count];
		struct flame_node *parent = &flame->nodes.at[flame_parent(flame, node)];

		flame->nodes.at[node].next_sibling = parent->first_child;
		parent->first_child = node;
	}
}

void flame_finish(struct flame *flame)
{
	start(flame);
	for (u32 id = (u32)flame->nodes.count; id--;) {
		struct flame_node *node = &flame->nodes.at[id];

		for (int side = 0; side < SIDES; side++) {
			node->total[side] += node->self[side];
			if (id != FLAME_ROOT)
				flame->nodes.at[flame_parent(flame, id)].total[side] += node->total[side];
		}
	}
	link_children(flame);
}

void flame_release(struct flame *flame)
{
	interner_release(&flame->keys);
	vec_release(&flame->labels);
	stack_table_release(&flame->tree);
	vec_release(&flame->nodes);
	vec_release(&flame->node_of_call);
	vec_release(&flame->label_of_site);
	arena_release(&flame->arena);
}
